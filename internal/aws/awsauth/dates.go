package awsauth

import (
	"strings"
	"time"
)

// timeLayouts are the forms in which tools write when credentials end. Each names a
// zone: the AWS CLI refuses a time that does not.
var timeLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04", "2006-01-02 15:04", "20060102T150405",
	"Mon, 2 Jan 2006 15:04:05",
}

// parseTimestamp gives the zero time for text that is not a time.
func parseTimestamp(s string) time.Time {
	s = strings.ToUpper(strings.TrimSpace(s))
	s = strings.NewReplacer("+0000 UTC", "Z", "UTC", "Z", "GMT", "Z").Replace(s)
	for _, layout := range timeLayouts {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if t, err := time.Parse(layout+zone, s); err == nil {
				return t
			}
		}
	}
	t, _ := time.Parse("Mon Jan _2 15:04:05 Z07:00 2006", s) // This is what date(1) prints.
	return t
}

package journal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"kcm/internal/text"
)

// spare is the room that a command's line in the index has for growing.
const spare = 160

// encode returns a command's line: its fields with tabs between them, and "$" at the end.
func (c Command) encode() []byte {
	fields := []string{
		strconv.Itoa(version), c.ID, strconv.FormatInt(c.Time.UnixMilli(), 10),
		fmt.Sprint(c.Changed), fmt.Sprint(c.Connected), fmt.Sprint(c.Failed), fmt.Sprint(c.Refused),
		c.Context, c.Cluster, c.Identity, c.Terminal, c.Program, c.Args, c.Reason, c.Summary, "$",
	}
	for i, field := range fields {
		fields[i] = text.Safe(field)
	}
	return []byte(strings.Join(fields, "\t"))
}

func decode(line string) (c Command, ok bool) {
	fields := slices.AppendSeq(make([]string, 0, 16), strings.SplitSeq(line, "\t"))
	if len(fields) != 16 || fields[0] != strconv.Itoa(version) || fields[15] != "$" {
		return c, false
	}
	milliseconds, err := strconv.ParseInt(fields[2], 10, 64)
	c = Command{
		ID: fields[1], Time: time.UnixMilli(milliseconds), Context: fields[7], Cluster: fields[8], Identity: fields[9],
		Terminal: fields[10], Program: fields[11], Args: fields[12], Reason: fields[13], Summary: strings.TrimRight(fields[14], " "),
	}
	for i, count := range []*int{&c.Changed, &c.Connected, &c.Failed, &c.Refused} {
		*count, _ = strconv.Atoi(fields[3+i]) // encode wrote it
	}
	return c, err == nil
}

// fit returns a command's line in exactly size bytes. It shortens the free texts if it must.
func (c Command) fit(size int) []byte {
	for _, field := range []*string{&c.Summary, &c.Reason, &c.Args} {
		if over := len(c.encode()) - size; over > 0 {
			safe := text.Safe(*field)
			*field = strings.ToValidUTF8(safe[:max(len(safe)-over, 0)], "")
		}
	}
	// The "$" stays last, so that a line that is cut short anywhere is not read.
	c.Summary += strings.Repeat(" ", max(size-len(c.encode()), 0))
	return c.encode()[:size]
}

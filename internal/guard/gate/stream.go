package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kcm/internal/text"
)

// explainCut makes a watch or a log end with the reason, if the gate cuts it short.
// Otherwise the client would report a fault of the network.
func explainCut(ctx context.Context, response *http.Response, request call) {
	if response.StatusCode != http.StatusOK || response.ContentLength >= 0 || response.Header.Get("Content-Encoding") != "" {
		return
	}
	isWatch := response.Request.URL.Query().Has("watch") && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
	if isWatch || request.subresource == "log" {
		response.Body = &stream{ReadCloser: response.Body, ctx: ctx, isWatch: isWatch}
	}
}

type stream struct {
	io.ReadCloser
	ctx     context.Context
	isWatch bool
	midLine bool
	// farewell is what is left of the last words, once the stream is cut.
	farewell io.Reader
}

func (s *stream) Read(buffer []byte) (int, error) {
	if s.farewell != nil {
		return s.farewell.Read(buffer)
	}
	n, err := s.ReadCloser.Read(buffer)
	if n > 0 {
		s.midLine = buffer[n-1] != '\n'
	}
	reason, isCut := errors.AsType[refused](context.Cause(s.ctx))
	if err == nil || !isCut || s.isWatch && s.midLine {
		return n, err
	}
	message := "kcm: " + text.Safe(string(reason))
	last := []byte("\n" + message)
	if s.isWatch {
		last, _ = json.Marshal(struct { // it is plain data
			Type   string        `json:"type"`
			Object metav1.Status `json:"object"`
		}{"ERROR", failure(http.StatusForbidden, metav1.StatusReasonForbidden, message)})
	}
	s.farewell = bytes.NewReader(append(last, '\n'))
	return n, nil
}

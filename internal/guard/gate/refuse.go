package gate

import (
	"encoding/json"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"kcm/internal/text"
)

func refuse(w http.ResponseWriter, r *http.Request, reason string) {
	answer(w, r, http.StatusForbidden, metav1.StatusReasonForbidden, reason)
}

// answer fails a request as the API server would, so that every client shows the message.
func answer(w http.ResponseWriter, r *http.Request, code int, reason metav1.StatusReason, message string) {
	message = "kcm: " + text.Safe(message)
	// client-go's discovery shows a Status as "unknown", and plain text as it is.
	if strings.Contains(r.Header.Get("Accept"), "apidiscovery.k8s.io") {
		// For a 401 it shows neither, but it does show a warning.
		if warning, err := utilnet.NewWarningHeader(299, "-", message); err == nil && code == http.StatusUnauthorized {
			w.Header().Set("Warning", warning)
		}
		http.Error(w, message, code)
		return
	}
	writeStatus(w, code, failure(code, reason, message))
}

// refuseWithoutEcho is for a patch of a Secret. "kubectl apply" prints its patch,
// values and all, with any error but one that calls the request invalid.
func refuseWithoutEcho(w http.ResponseWriter, reason string) {
	status := failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "kcm: "+text.Safe(reason))
	status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: "kcm", Message: text.Safe(reason)}}}
	writeStatus(w, http.StatusUnprocessableEntity, status)
}

func writeStatus[S metav1.Status | json.RawMessage](w http.ResponseWriter, code int, status S) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // the client may have gone
}

func failure(code int, reason metav1.StatusReason, message string) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{Kind: "Status", APIVersion: "v1"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	}
}

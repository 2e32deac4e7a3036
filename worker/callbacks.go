package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/runs"
	"github.com/towpath-dev/towpath/internal/textfile"
)

var refusalStatuses = map[string]int{
	fault.Invalid.Code: http.StatusBadRequest, fault.NotFound.Code: http.StatusNotFound,
	fault.Conflict.Code: http.StatusConflict, fault.TooLarge.Code: http.StatusRequestEntityTooLarge,
}

// serveCallback answers a ticket with the request's body. It is for POST alone, since mail scanners follow links.
func (a *App) serveCallback(w http.ResponseWriter, r *http.Request) {
	stores := store.Of(a.Engine)
	value, err := readAnswer(w, r, stores.MaxPayload)
	if err == nil {
		err = stores.Runs.Answer(r.Context(), nil, runs.Answer{Token: r.PathValue("token"), Value: value})
	}
	w.Header().Set("Cache-Control", "no-store")
	switch refusal, refused := errors.AsType[*fault.Error](err); {
	case err == nil:
		fmt.Fprintln(w, "The answer counts.")
	case refused:
		http.Error(w, refusal.Message, refusalStatuses[refusal.Code])
	default:
		a.Logger.Error("could not store the answer to a callback", zap.Error(err))
		http.Error(w, "The answer may not have been stored. It is safe to send it again.", http.StatusServiceUnavailable)
	}
}

func readAnswer(w http.ResponseWriter, r *http.Request, limit int) ([]byte, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(30 * time.Second)) // a host's wrapper may not offer it
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, fault.New(fault.TooLarge, "the answer is over the limit of %d bytes", limit)
	}
	var compact bytes.Buffer
	if err == nil {
		body, err = textfile.Decode(body)
	}
	if err == nil {
		err = json.Compact(&compact, body)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "the answer is not JSON: %v", err)
	}
	return compact.Bytes(), payload.Check("the answer", compact.Bytes(), limit)
}

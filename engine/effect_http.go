package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// HTTPResponse is an answer that has been read to its end.
type HTTPResponse struct {
	Status int
	Header http.Header
	Body   []byte
}

const maxHTTPBody = 16 << 20

// DoHTTP lets a server act on a handler's request at most once, and marks the error by
// what is known of its fate. Make the request with the handler's context. A nil client is the default one.
//
// It sets Idempotency-Key unless the request has one, and follows no redirect.
//
//	2xx                                  no error
//	no connection was made               it did not happen, and is tried again
//	HTTP/2 refused its stream            the same
//	408, 421, 425, 429                   the same, after Retry-After
//	403 or 413 with Retry-After          the same
//	any other 4xx but 409                [Permanent]
//	3xx, 409, 5xx, no whole answer       it may have happened, like a timeout
//
// A response comes back with its error too, for a handler that knows its provider
// better. The error of a status has the code "http_" and that status, as in "http_402".
// In a Check, none of these errors counts as "not applied".
func DoHTTP(client *http.Client, req *http.Request) (HTTPResponse, error) {
	once := *cmp.Or(client, http.DefaultClient)
	once.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	// Errors are stored, and the rest of a URL may hold a secret.
	call := cmp.Or(req.Method, http.MethodGet) + " " + cmp.Or(req.URL, &url.URL{}).Host
	resp, fate, err := deliver(&once, req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case err == nil:
	case fate == mayHaveArrived:
		return HTTPResponse{}, retry.Mark(fmt.Errorf("%s got no answer: %w", call, err), retry.Doubtful, 0)
	case fate == streamRefused:
		return HTTPResponse{}, retry.Later(fmt.Errorf("%s was turned away unread: %w", call, err), 0)
	default:
		return HTTPResponse{}, retry.Later(fmt.Errorf("%s was not sent: %w", call, err), 0)
	}
	defer resp.Body.Close()

	answer := HTTPResponse{Status: resp.StatusCode, Header: resp.Header}
	if answer.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxHTTPBody+1)); len(answer.Body) > maxHTTPBody {
		err = fmt.Errorf("its body is over the limit of %d bytes", maxHTTPBody)
	}
	switch {
	case answer.Status/100 != 2:
		return answer, answer.failure(call)
	case err != nil:
		return answer, retry.Mark(fmt.Errorf("%s was answered with %d, but: %w", call, answer.Status, err), retry.Doubtful, 0)
	}
	return answer, nil
}

func (r HTTPResponse) failure(call string) error {
	err := NewError("http_"+strconv.Itoa(r.Status), fmt.Sprintf("%s was answered with %d %s", call, r.Status, http.StatusText(r.Status)))
	switch {
	case r.saysLater():
		return retry.Later(err, r.retryAfter())
	case r.Status/100 == 4 && r.Status != http.StatusConflict: // 409 can mean that a twin is being carried out
		return Permanent(err)
	}
	return retry.Mark(err, retry.Doubtful, r.retryAfter())
}

// saysLater reports whether the server turned the request away for a reason that will pass.
func (r HTTPResponse) saysLater() bool {
	switch r.Status {
	case http.StatusRequestTimeout, http.StatusMisdirectedRequest, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return r.Header.Get("Retry-After") != ""
	}
	return false
}

func (r HTTPResponse) retryAfter() time.Duration {
	value := r.Header.Get("Retry-After")
	// A number that is out of range is read as the largest in range.
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

//go:build unix && long

package upgrade

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// provider is the outside world. Until it is mended, it hangs on the call that an order's id names after "hang-",
// and turns away the one after "busy-".
type provider struct {
	*httptest.Server

	mended chan struct{}
	mu     sync.Mutex
	calls  map[string][]received // by "ID/WHAT"
}

type received struct {
	key, build string
	turnedAway bool
}

func newProvider(t *testing.T) *provider {
	p := &provider{mended: make(chan struct{}), calls: map[string][]received{}}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("what")
	id, what, _ := strings.Cut(strings.Replace(name, "-returned", "", 1), "/")
	select {
	case <-p.mended:
		id = ""
	default:
	}
	call := received{key: r.FormValue("key"), build: r.FormValue("build"), turnedAway: id == "busy-"+what}
	p.mu.Lock()
	p.calls[name] = append(p.calls[name], call)
	p.mu.Unlock()
	if call.turnedAway {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else if id == "hang-"+what {
		select {
		case <-p.mended:
		case <-r.Context().Done():
		}
	}
}

func (p *provider) mend() { close(p.mended) }

func (p *provider) books() map[string][]received {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.calls)
}

// requireNoRepeat checks that each call had one key, and that only steps and mail, which are safe to repeat, were carried out twice.
// It returns the keys.
func requireNoRepeat(t *testing.T, books map[string][]received) map[string]string {
	t.Helper()
	keys := map[string]string{}
	for name, calls := range books {
		keys[name] = calls[0].key
		carriedOut := 0
		for _, call := range calls {
			if call.key == "" || call.key != keys[name] {
				t.Fatalf("%s changed its key: %v", name, calls)
			}
			if !call.turnedAway {
				carriedOut++
			}
		}
		_, what, _ := strings.Cut(name, "/")
		if carriedOut == 0 || (carriedOut > 1 && !slices.Contains([]string{"quote", "close", "mail", "welcome"}, what)) {
			t.Fatalf("%s was carried out %d times: %v", name, carriedOut, calls)
		}
	}
	return keys
}

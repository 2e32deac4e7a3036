package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// script stands in for a model. It picks its reply by how far the transcript has come.
func script(transcript []Message) (subject string, reply Message) {
	turn, results := 1, []string{}
	for _, m := range transcript {
		switch m.Role {
		case "assistant":
			turn++
		case "tool":
			results = append(results, m.Text)
		}
	}
	reply.Role = "assistant"
	switch turn {
	case 1:
		reply.Calls = []ToolCall{{Tool: "find_order", Args: map[string]string{"order": "1042"}}}
	case 2:
		reply.Calls = []ToolCall{
			{Tool: "refund", Args: map[string]string{"order": "1042", "cents": "1999"}},
			{Tool: "send_voucher", Args: map[string]string{"order": "1042", "cents": "50000"}},
		}
	default:
		reply.Text = strings.Join(results, "; ") + "."
	}
	return fmt.Sprint("turn ", turn), reply
}

// perform stands in for the shop's tools.
func perform(call ToolCall) (subject, result string) {
	if call.Tool == "find_order" {
		return call.Tool, "Order " + call.Args["order"] + " cost 1999 cents"
	}
	return call.Tool, call.Tool + " of " + call.Args["cents"] + " cents is done"
}

// server is a provider with no idempotency: it does the work again for every
// request. It only notes each one's key, so that it can be asked later.
type server[In, Out any] struct {
	work func(In) (subject string, out Out)

	// The first call with this subject is carried out and never answered. Then stalled is closed.
	stallOn string
	stalled chan struct{}
	stall   sync.Once

	mu    sync.Mutex
	calls []served[Out]
}

type served[Out any] struct {
	subject, key, actionID string
	out                    Out
}

func newServer[In, Out any](work func(In) (string, Out), stallOn string) *server[In, Out] {
	return &server[In, Out]{work: work, stallOn: stallOn, stalled: make(chan struct{})}
}

func (s *server[In, Out]) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /calls", s.call)
	mux.HandleFunc("GET /calls", func(w http.ResponseWriter, r *http.Request) {
		found := []Out{}
		for _, c := range s.record() {
			if c.key == r.URL.Query().Get("key") {
				found = append(found, c.out)
			}
		}
		_ = json.NewEncoder(w).Encode(found)
	})
	return mux
}

func (s *server[In, Out]) call(w http.ResponseWriter, r *http.Request) {
	var in In
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	subject, out := s.work(in)
	s.mu.Lock()
	s.calls = append(s.calls, served[Out]{subject, r.Header.Get("Idempotency-Key"), r.Header.Get("Action-Id"), out})
	s.mu.Unlock()

	var stalling bool
	if subject == s.stallOn {
		s.stall.Do(func() { stalling = true })
	}
	if stalling {
		close(s.stalled)
		<-r.Context().Done()
		return
	}
	_ = json.NewEncoder(w).Encode(out)
}

func (s *server[In, Out]) record() []served[Out] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// audit prints the server's own count, and fails unless it did just these things, once each.
func (s *server[In, Out]) audit(name string, want ...string) error {
	var did []string
	for _, c := range s.record() {
		did = append(did, c.subject)
	}
	fmt.Printf("Calls counted by the %s server: %d (%s)\n", name, len(did), strings.Join(did, ", "))
	if !slices.Equal(did, want) {
		return fmt.Errorf("the %s server did %q, and should have done %q", name, did, want)
	}
	return nil
}

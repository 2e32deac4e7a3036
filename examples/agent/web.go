package main

import (
	"crypto/rand"
	"embed"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/engine"
)

//go:embed page
var page embed.FS

// web serves the chats. It keeps nothing itself, so any number of them could run.
type web struct {
	e          *engine.Engine
	killWorker func() error
}

// Whoever knows a chat's id may use it. A real application would check its own sign-in.
func newChatID() string { return "chat-" + strings.ToLower(rand.Text()) }

func (s web) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /page/", http.FileServerFS(page))
	mux.HandleFunc("GET /chats/{id}/{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/chat.html") })
	mux.Handle("GET /chats/{id}/feed", Feed.Handler(s.e, func(r *http.Request) (tenant, runID string, _ error) { return "", r.PathValue("id"), nil }))
	mux.HandleFunc("POST /chats/{id}/{action}", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 32<<10)
		next, err := s.act(r, r.PathValue("id"), r.PostFormValue("key"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, next) //nolint:gosec // it is sent as plain text
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

// act returns the address of the chat that the page should go to, if that is another.
func (s web) act(r *http.Request, id, key string) (next string, err error) {
	ctx := r.Context()
	switch r.PathValue("action") {
	case "say":
		text := strings.TrimSpace(r.PostFormValue("text"))
		if text == "" {
			return "", errors.New("say something, in under 32 KB")
		}
		return "", Said.Send(ctx, s.e, id, text, engine.DuplicateKey(key))
	case "stop":
		return "", Stop.For(key).Send(ctx, s.e, id, struct{}{})
	case "approve", "decline":
		return "", Approved.For(key).Send(ctx, s.e, id, r.PathValue("action") == "approve")
	case "fork":
		return s.fork(r, id, key)
	case "kill":
		if _, err := s.e.GetRun(ctx, id); err != nil {
			return "", err
		}
		return "", s.killWorker()
	}
	return "", errors.New("there is no such action")
}

// fork starts a chat that has all that came before a turn. None of that is paid for again.
func (s web) fork(r *http.Request, id, turn string) (string, error) {
	history, err := s.e.History(r.Context(), id)
	if err != nil {
		return "", err
	}
	for _, event := range history.Events {
		if event.Seq != 0 && event.Kind == "signal" && event.Name == "said" && strconv.Itoa(event.Occurrence+1) == turn {
			fork := newChatID()
			// It will say other things, so it must ask the model anew. A refund's own id keeps that from being made twice.
			return "/chats/" + fork + "/", s.e.ForkRun(r.Context(), id, fork, event.Seq, engine.CallAgain(Ask.Name()), engine.CallAgain(Refund.Name()))
		}
	}
	return "", errors.New("the chat has no such turn")
}

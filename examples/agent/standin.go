package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// standIn is the outside world: a scripted model that speaks Anthropic's Messages API, and a shop that refunds as often as it is asked to.
type standIn struct {
	pace func(ctx context.Context, word int) // is called before each

	mu      sync.Mutex
	asked   int
	refunds []string
}

func (s *standIn) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.answer)
	mux.HandleFunc("/refunds", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		order := r.URL.Query().Get("order")
		if r.Method == http.MethodPost {
			s.refunds = append(s.refunds, order)
		}
		w.Header().Set("Content-Type", "text/plain")
		if i := slices.Index(s.refunds, order); i >= 0 {
			fmt.Fprintf(w, "The order is refunded, under receipt %d.", i+1) //nolint:gosec // it is sent as plain text
		}
	})
	return mux
}

type block struct {
	Text    string  `json:"text"`
	Content []block `json:"content"` // of a tool's result
}

var wantsRefund = regexp.MustCompile(`(?i)refund\D*(\d+)`)

const filler = " I am only a stand-in, and I speak slowly so that there is time to try things. Press Stop, and I break off." +
	" Kill the worker, and these words are withdrawn and said again by another. Reload the page, and nothing is lost." +
	" Ask me to refund order 1042, and you are asked first. Or fork this turn, and say something else."

// script returns what to say to the last of some messages, and the order that it wants refunded, if any.
func script(last block, messages int) (text, order string) {
	if len(last.Content) > 0 {
		return "The shop says: " + last.Content[0].Text, ""
	}
	if found := wantsRefund.FindStringSubmatch(last.Text); found != nil {
		return "I will ask for that refund.", found[1]
	}
	return fmt.Sprintf("You said %q, in message %d.", last.Text, messages) + filler, ""
}

func (s *standIn) answer(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []block `json:"messages"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) == 0 || len(request.Messages[len(request.Messages)-1].Content) == 0 {
		http.Error(w, `{"type": "error", "error": {"type": "invalid_request_error", "message": "give some messages"}}`, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.asked++
	number := s.asked
	s.mu.Unlock()
	text, order := script(request.Messages[len(request.Messages)-1].Content[0], len(request.Messages))

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, fields string) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q%s}\n\n", event, fields)
		_ = http.NewResponseController(w).Flush()
	}
	send("message_start", fmt.Sprintf(`, "message": {"id": "msg_%d", "type": "message", "role": "assistant", "content": []}`, number))
	send("content_block_start", `, "index": 0, "content_block": {"type": "text", "text": ""}`)
	for i, word := range strings.SplitAfter(text, " ") {
		if s.pace(r.Context(), i); r.Context().Err() != nil {
			return
		}
		send("content_block_delta", `, "index": 0, "delta": {"type": "text_delta", "text": `+quoted(word)+`}`)
	}
	send("content_block_stop", `, "index": 0`)
	reason := "end_turn"
	if order != "" {
		reason = "tool_use"
		send("content_block_start", fmt.Sprintf(`, "index": 1, "content_block": {"type": "tool_use", "id": "toolu_%d", "name": "refund", "input": {}}`, number))
		send("content_block_delta", `, "index": 1, "delta": {"type": "input_json_delta", "partial_json": `+quoted(`{"order": `+quoted(order)+`}`)+`}`)
		send("content_block_stop", `, "index": 1`)
	}
	send("message_delta", `, "delta": {"stop_reason": `+quoted(reason)+`}`)
	send("message_stop", "")
}

func quoted(text string) string {
	data, _ := json.Marshal(text) //nolint:errchkjson // a string always encodes
	return string(data)
}

package main

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// Message is one entry of a transcript. The model's may call tools, and the user's that follows then has their results.
type Message struct {
	FromModel bool       `json:"from_model,omitempty"`
	Text      string     `json:"text,omitempty"`
	Calls     []ToolCall `json:"calls,omitempty"`
	Results   []Result   `json:"results,omitempty"`
}

// ToolCall is a refund that the model wants made.
type ToolCall struct {
	ID    string `json:"id"`
	Order string `json:"order"`
}

// Result is what the model is told of a ToolCall.
type Result struct {
	CallID string `json:"call_id"`
	Text   string `json:"text"`
}

// Event is what the page is told. Its kind is said, token, question, result or over.
type Event struct {
	Kind string `json:"kind"`
	Key  string `json:"key,omitempty"` // of the turn, or of the question
	Text string `json:"text,omitempty"`
}

// The chat, and all that goes in and out of it.
var (
	Chat = engine.NewWorkflow[struct{}, struct{}]("chat")
	Feed = engine.NewStream[Event]("feed")

	// Each turn and each question has its own mailbox, so a late or doubled click cannot reach the next one.
	Said     = engine.NewSignal[string]("said")
	Stop     = engine.NewSignal[struct{}]("stop")
	Approved = engine.NewSignal[bool]("approved")
)

const (
	maxTurns  = 200
	maxRounds = 8 // of tool calls, in one turn
	patience  = 24 * time.Hour
)

// chat is the workflow. While it waits for a person it holds no worker.
func chat(w *engine.Context, _ struct{}) (done struct{}, _ error) {
	var transcript []Message
	for n := 1; n <= maxTurns; n++ {
		text, err := Said.Receive(w, engine.Timeout(patience))
		if errors.Is(err, engine.ErrTimeout) {
			break
		}
		if err != nil {
			return done, err
		}
		// The whole transcript goes to each call by value. Towpath stores what repeats once.
		transcript = append(transcript, Message{Text: text})
		added, err := takeTurn(w, strconv.Itoa(n), transcript)
		if err != nil {
			return done, err
		}
		transcript = append(transcript, added...)
	}
	return done, nil
}

// takeTurn answers in a branch, which the stop button cancels.
func takeTurn(w *engine.Context, turn string, transcript []Message) ([]Message, error) {
	if err := Feed.WriteFrom(w, Event{"said", turn, transcript[len(transcript)-1].Text}); err != nil {
		return nil, err
	}
	answering := engine.Go(w, "answer", func(w *engine.Context) (answer, error) { return respond(w, turn, transcript), nil })
	won, err := engine.Select(w, "turn", answering.Case(), Stop.For(turn).Case(new(struct{})))
	if err == nil && won == 1 {
		err = answering.Cancel(w)
	}
	if err != nil {
		return nil, err
	}
	a, err := answering.Get(w)
	if err != nil && !errors.Is(err, engine.ErrCancelled) {
		return nil, err
	}
	if won == 1 {
		a.trouble = "Stopped."
	}
	return a.messages, Feed.WriteFrom(w, Event{"over", turn, a.trouble})
}

// answer is as much of one as there is.
type answer struct {
	messages []Message
	trouble  string
}

// respond asks the model, makes the calls that it wants, and goes round again until it answers in words.
func respond(w *engine.Context, turn string, transcript []Message) (a answer) {
	for round := range maxRounds {
		// If even the last attempt is lost, the turn fails at once. It does not wait for an operator.
		reply, err := Ask.Call(w, "ask", slices.Concat(transcript, a.messages), engine.FailIfUnknown(0))
		if err != nil {
			a.trouble = "The model did not answer: " + err.Error()
			return a
		}
		if a.messages = append(a.messages, reply); len(reply.Calls) == 0 {
			return a
		}
		var results Message
		for i, call := range reply.Calls {
			question := turn + "." + strconv.Itoa(round) + "." + strconv.Itoa(i)
			results.Results = append(results.Results, Result{call.ID, refundIfApproved(w, question, call.Order)})
		}
		a.messages = append(a.messages, results)
	}
	a.trouble = "The model kept calling tools."
	return a
}

// refundIfApproved returns what to tell the model.
func refundIfApproved(w *engine.Context, question, order string) string {
	var approved bool
	err := Feed.WriteFrom(w, Event{"question", question, "Refund order " + order + "?"})
	if err == nil {
		approved, err = Approved.For(question).Receive(w, engine.Timeout(patience))
	}
	result := "The refund of order " + order + " was not approved."
	if approved && err == nil {
		// With an id of its own, an order is refunded once, whichever turn, chat or fork asks.
		if result, err = Refund.Call(w, "refund", order, engine.EffectID("refund-"+order)); err != nil {
			result = "The refund of order " + order + " failed: " + err.Error()
		}
	}
	_ = Feed.WriteFrom(w, Event{"result", question, result}) // which is refused once the turn has been stopped
	return result
}

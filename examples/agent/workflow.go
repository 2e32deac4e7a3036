package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

// Message is one entry of a transcript.
type Message struct {
	Role  string     `json:"role"` // "user", "assistant" or "tool"
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"` // their results follow in the same order
}

// ToolCall is something that the model wants done.
type ToolCall struct {
	// Key comes from the workflow, so the model cannot name an earlier call's approval.
	Key  string            `json:"key,omitempty"`
	Tool string            `json:"tool"`
	Args map[string]string `json:"args"`
}

// risky is true of every tool that is not known to be harmless.
func (c ToolCall) risky() bool { return c.Tool != "find_order" }

// A model call costs money and a tool call changes the world, so both are
// effects: after any doubt, neither is sent again without evidence.
var (
	Assist  = engine.NewWorkflow[string, string]("agent.assist")
	Think   = engine.NewEffect[Transcript, Message]("model.complete", engine.Timeout(2*time.Minute))
	UseTool = engine.NewEffect[ToolCall, string]("tool.call", engine.Timeout(time.Minute))

	Asking   = engine.NewState[ToolCall]("asking") // the last call that was put to a person
	Approved = engine.NewSignal[bool]("approved")
)

const maxTurns = 20

type agent struct {
	transcripts transcripts
	approvals   approvals
	model       client[[]Message, Message]
	tools       client[ToolCall, string]
}

// register is the worker's setup.
func (a agent) register(app *worker.App) error {
	Assist.Handle(app.Engine, a.assist)
	Think.Handle(app.Engine, a.complete).Check(a.findCompletion)
	UseTool.Handle(app.Engine, a.tools.send).Check(a.findToolResult)
	app.Engine.AuthorizeEffects(a.approvals.authorize)
	return nil
}

// assist is the workflow: ask the model, make the calls that it wants, and go
// round again until it answers in words.
func (a agent) assist(w *engine.Context, task string) (string, error) {
	transcript := Transcript{Run: w.RunID()}
	news := []Message{{Role: "user", Text: task}}
	for turn := 1; turn <= maxTurns; turn++ {
		if err := a.transcripts.add(w, &transcript, news); err != nil {
			return "", err
		}
		reply, err := Think.Call(w, "think", transcript)
		if err != nil {
			return "", err
		}
		if len(reply.Calls) == 0 {
			return reply.Text, nil
		}

		news = []Message{reply}
		for i, call := range reply.Calls {
			call.Key = fmt.Sprintf("%d.%d", turn, i+1)
			result, err := use(w, call)
			if err != nil {
				return "", err
			}
			news = append(news, Message{Role: "tool", Text: result})
		}
	}
	return "", fmt.Errorf("the model had no answer after %d turns", maxTurns)
}

// use makes one tool call, and returns what to tell the model. While it waits
// for a person, the run holds no worker.
func use(w *engine.Context, call ToolCall) (string, error) {
	if call.risky() {
		if err := Asking.Set(w, call); err != nil {
			return "", err
		}
		// Each call has its own mailbox, so a late or doubled yes cannot approve the next one.
		approved, err := Approved.For(call.Key).Receive(w, engine.Timeout(24*time.Hour))
		if err != nil && !errors.Is(err, engine.ErrTimeout) {
			return "", err
		}
		if !approved {
			return call.Tool + " was not approved", nil
		}
	}
	return UseTool.Call(w, "use", call)
}

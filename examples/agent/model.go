package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/towpath-dev/towpath/engine"
)

// Ask is a call to the model. It costs a little and changes nothing, so after a crash it is simply made again: RepeatSafe.
var Ask = engine.NewEffect[[]Message, Message]("model.ask",
	engine.RepeatSafe(0), engine.Interruptible, engine.Timeout(2*time.Minute), engine.Retry{Attempts: 5, Initial: 200 * time.Millisecond})

type model struct{ client anthropic.Client }

// The SDK's own retries are off. Towpath makes and counts the attempts, and withdraws the tokens of one that has failed.
func newModel(opts ...option.RequestOption) model {
	return model{anthropic.NewClient(append(opts, option.WithMaxRetries(0))...)}
}

var tools = []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
	Name: "refund", Description: anthropic.String("Refund an order in full. A person is asked first."),
	InputSchema: anthropic.ToolInputSchemaParam{Properties: json.RawMessage(`{"order": {"type": "string"}}`), Required: []string{"order"}},
}}}

type refundInput struct {
	Order string `json:"order"`
}

// ask is the handler of Ask.
func (m model) ask(ctx context.Context, transcript []Message) (Message, error) {
	stream := m.client.Messages.NewStreaming(ctx, anthropic.MessageNewParams{
		Model: anthropic.ModelClaudeHaiku4_5, MaxTokens: 1024, Tools: tools, Messages: toSDK(transcript),
		System: []anthropic.TextBlockParam{{Text: "You help the customers of a small shop. Answer in plain text."}},
	})
	defer stream.Close()
	var whole anthropic.Message
	reply, ended := Message{FromModel: true}, false
	for stream.Next() {
		event := stream.Current()
		if err := whole.Accumulate(event); err != nil {
			return reply, err
		}
		if ended = event.Type == "message_stop"; event.Delta.Text == "" {
			continue
		}
		if err := Feed.Write(ctx, Event{Kind: "token", Text: event.Delta.Text}); err != nil {
			return reply, err
		}
		reply.Text += event.Delta.Text
	}
	switch {
	case errors.Is(context.Cause(ctx), engine.ErrCancelled):
		return reply, nil // the stop button: what has been said so far stands
	case stream.Err() != nil:
		return reply, classify(stream.Err())
	case !ended:
		return reply, errors.New("the answer broke off")
	}
	for _, block := range whole.Content {
		var input refundInput
		if block.Type == "tool_use" && whole.StopReason == anthropic.StopReasonToolUse && json.Unmarshal(block.Input, &input) == nil {
			reply.Calls = append(reply.Calls, ToolCall{block.ID, input.Order})
		}
	}
	return reply, nil
}

// classify tells a refusal from a busy service. Any other error leaves the attempt in doubt, which for this effect also means another.
func classify(err error) error {
	refusal, answered := errors.AsType[*anthropic.Error](err)
	switch {
	case !answered || refusal.StatusCode < http.StatusBadRequest:
		return err
	case refusal.StatusCode == http.StatusTooManyRequests, refusal.StatusCode >= http.StatusInternalServerError:
		return engine.NotApplied(err)
	}
	return engine.Permanent(err)
}

func toSDK(transcript []Message) (all []anthropic.MessageParam) {
	for _, m := range transcript {
		var blocks []anthropic.ContentBlockParamUnion
		if m.Text != "" {
			blocks = append(blocks, anthropic.NewTextBlock(m.Text))
		}
		for _, call := range m.Calls {
			blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, refundInput{call.Order}, "refund"))
		}
		for _, result := range m.Results {
			blocks = append(blocks, anthropic.NewToolResultBlock(result.CallID, result.Text, false))
		}
		switch {
		case blocks == nil: // it was stopped before its first word
		case m.FromModel:
			all = append(all, anthropic.NewAssistantMessage(blocks...))
		default:
			all = append(all, anthropic.NewUserMessage(blocks...))
		}
	}
	return all
}

package engine_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

func ExampleWorkflow_OrStart() {
	ctx := context.Background()
	digest, edited := engine.NewWorkflow[string, []string]("digest"), engine.NewSignal[string]("edited")
	e, _, stop := startWorker(ctx, func(e *engine.Engine) {
		digest.Handle(e, func(w *engine.Context, _ string) ([]string, error) {
			return edited.Collect(w, engine.Batch{Quiet: time.Hour, Max: 2})
		})
	})
	defer stop()

	// The first of these starts the run, and the second finds it.
	orPanic(edited.Send(ctx, e, "doc-7", "title", digest.OrStart("doc-7")))
	orPanic(edited.Send(ctx, e, "doc-7", "summary", digest.OrStart("doc-7")))
	fmt.Println(digest.Attach(e, "doc-7").Wait(ctx))
	// Output: [title summary] <nil>
}

func ExampleCallback() {
	approval, inbox := engine.NewCallback[string]("approval"), make(chan string, 1)
	runOnce(func(w *engine.Context) (string, error) {
		ticket, err := approval.Open(w)
		if err != nil {
			return "", err
		}
		err = engine.Do(w, "mail the link", func(context.Context) error {
			inbox <- ticket.Token()
			return nil
		})
		if err != nil {
			return "", err
		}
		return ticket.Wait(w, engine.Timeout(48*time.Hour))
	}, func(ctx context.Context, e *engine.Engine) {
		orPanic(approval.Answer(ctx, e, <-inbox, "approved"))
	})
	// Output: approved
}

func ExampleStream() {
	tokens := engine.NewStream[string]("tokens")
	runOnce(func(w *engine.Context) (string, error) {
		return engine.Step(w, "answer", func(ctx context.Context) (string, error) {
			return "Hello", errors.Join(tokens.Write(ctx, "Hel"), tokens.Write(ctx, "lo"))
		})
	}, func(ctx context.Context, e *engine.Engine) {
		for chunk, err := range tokens.Read(ctx, e, "example", 0) {
			orPanic(err)
			fmt.Println(chunk.Offset, chunk.Value)
		}
	})
	// Output:
	// 1 Hel
	// 2 lo
	// Hello
}

func ExampleFuture_Cancel() {
	runOnce(func(w *engine.Context) (bool, error) {
		reminder := engine.Go(w, "reminder", func(w *engine.Context) (string, error) {
			return "reminded", engine.Sleep(w, "wait", 24*time.Hour)
		})
		if err := reminder.Cancel(w); err != nil {
			return false, err
		}
		_, err := reminder.Get(w)
		return errors.Is(err, engine.ErrCancelled), nil
	}, nil)
	// Output: true
}

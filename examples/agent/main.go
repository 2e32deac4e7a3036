// Command agent is a chat to open in a browser. Its answers stream, survive the death of their worker, and can be
// stopped. It asks before a refund, and any earlier turn can be forked.
//
// The model is a scripted stand-in on a local server. With ANTHROPIC_API_KEY set it is the real service, which costs money.
//
// Read chat.go first. With model.go, shop.go and web.go it is all that an application would write.
package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/worker"
)

const (
	keyVariable     = "ANTHROPIC_API_KEY"
	standInVariable = "AGENT_STAND_IN" // its URL
)

func main() {
	sandbox.BeWorker(setUpWorker)
	sandbox.MainUntilStopped(func(ctx context.Context, box *sandbox.Sandbox) error {
		outside := &standIn{pace: func(context.Context, int) { time.Sleep(60 * time.Millisecond) }}
		address, err := open(ctx, box, outside)
		if err != nil {
			return err
		}
		if os.Getenv(keyVariable) == "" {
			fmt.Println("The model is a scripted stand-in. For the real one, set " + keyVariable + ".")
		}
		fmt.Printf("Open %s\nPress Ctrl-C to stop.\n", address)
		<-ctx.Done()
		return nil
	})
}

func setUpWorker(app *worker.App, _ string) error {
	standIn := os.Getenv(standInVariable)
	service := []option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithBaseURL(standIn), option.WithAPIKey("none")}
	if os.Getenv(keyVariable) != "" {
		service = nil // the SDK reads it
	}
	Chat.Handle(app.Engine, chat)
	Ask.Handle(app.Engine, newModel(service...).ask)
	Refund.Handle(app.Engine, shop(standIn).refund).Check(shop(standIn).findRefund)
	return nil
}

// crew keeps one worker process running.
type crew struct {
	start func() (*sandbox.Worker, error)

	mu     sync.Mutex
	worker *sandbox.Worker
}

// replace kills the worker, if there is one, and starts another.
func (c *crew) replace() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.worker != nil {
		c.worker.Kill()
	}
	c.worker, err = c.start()
	return err
}

// open starts the stand-in, a worker, the web server and a first chat, whose address it returns.
func open(ctx context.Context, box *sandbox.Sandbox, outside *standIn) (address string, err error) {
	standInURL := box.Serve(outside.handler())
	workers := &crew{start: func() (*sandbox.Worker, error) { return box.StartWorker(ctx, standInVariable+"="+standInURL) }}
	if err := workers.replace(); err != nil {
		return "", err
	}
	id := newChatID()
	_, err = Chat.Start(ctx, box.Engine, id, struct{}{})
	return box.Serve(web{box.Engine, workers.replace}.handler()) + "/chats/" + id + "/", err
}

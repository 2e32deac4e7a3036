// Command order kills a worker in the middle of charging a card, and shows that
// the card is charged once.
//
// Read workflow.go first: it is all that an application would write. The story
// is told in demo.go.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if os.Getenv(paymentsVariable) != "" {
		beWorker()
	}
	// With SIGPIPE among them, `make demo | head` cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// Command migrate creates and upgrades Towpath's schema, reports its version, or
// prints the SQL for another tool to apply.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := cmdline.Execute(ctx, newRootCommand())
	stop()
	os.Exit(status)
}

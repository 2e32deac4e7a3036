package worker

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns contexts that end on the first and on the second SIGTERM
// or SIGINT. A third is not caught, so it ends a process that is stuck.
func catchSignals() (first, second context.Context) {
	first, endFirst := context.WithCancel(context.Background())
	second, endSecond := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		endFirst()
		<-signals
		signal.Stop(signals)
		endSecond()
	}()
	return first, second
}

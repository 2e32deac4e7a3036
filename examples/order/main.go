// Command order kills a worker in the middle of charging a card, and shows that
// the card is charged once.
//
// Read workflow.go first: it is all that an application would write. The story
// is told in demo.go.
package main

import "github.com/towpath-dev/towpath/examples/internal/sandbox"

func main() {
	sandbox.BeWorker(setUpWorker)
	sandbox.Main(run)
}

// Command agent runs a tool-calling loop in which a person approves each risky
// call. Its worker is killed during a paid model call and again during a refund,
// and neither is repeated.
//
// The model is a scripted stand-in on a local server, and the person is scripted too.
//
// Read workflow.go first. With approvals.go, transcript.go and client.go it is
// all that an application would write. The story is told in demo.go.
package main

import "github.com/towpath-dev/towpath/examples/internal/sandbox"

func main() {
	sandbox.BeWorker(setUpWorker)
	sandbox.Main(run)
}

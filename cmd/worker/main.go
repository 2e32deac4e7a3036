// Command worker is the stock worker. It has no workflow or effect of its own.
// To run yours, copy it and register them in setup.
package main

import "github.com/towpath-dev/towpath/worker"

func main() {
	worker.Main(func(*worker.App) error { return nil })
}

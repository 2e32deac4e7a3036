package cli

import "github.com/spf13/cobra"

func newQueuesCommand(*globals) *cobra.Command { return newGroup("queues", "Pause and resume queues") }

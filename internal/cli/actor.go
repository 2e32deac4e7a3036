package cli

import (
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"
)

// addActorFlag gives a command --actor, and returns a way to read it once it is parsed.
func addActorFlag(cmd *cobra.Command) (actor func() string) {
	typed := cmd.Flags().String("actor", "", "who does this, for the record (default the OS user)")
	return func() string {
		if cmd.Flags().Changed("actor") {
			return *typed
		}
		return osUser()
	}
}

// osUser falls back on the number, since a container's user often has no name.
func osUser() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return fmt.Sprintf("uid %d", os.Getuid())
}

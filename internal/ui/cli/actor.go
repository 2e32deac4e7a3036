package cli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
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

// byWhom is who acts, and why.
type byWhom struct{ actor, reason string }

func (b byWhom) options() []engine.OperatorOption {
	return []engine.OperatorOption{engine.Actor(b.actor), engine.Reason(b.reason)}
}

// addByWhomFlags gives a command --actor and --reason, and returns a way to read them.
func addByWhomFlags(cmd *cobra.Command) func() (byWhom, error) {
	actor, reason := addActorFlag(cmd), cmd.Flags().String("reason", "", "why, for the record")
	return func() (byWhom, error) { return byWhom{actor(), *reason}, checkActor(actor()) }
}

func checkActor(name string) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("--actor is empty: give a name, or leave it out for the OS user")
	}
	return nil
}

// osUser falls back on the number, since a container's user often has no name.
func osUser() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return fmt.Sprintf("uid %d", os.Getuid())
}

func writeActions(t table, all []inspect.Action) {
	if len(all) > 0 {
		t.section("Actions")
		t.row("ACTION", "AT", "ACTOR", "REASON")
	}
	for _, a := range all {
		t.row(a.Action, timeText(a.At), a.Actor, a.Reason)
	}
}

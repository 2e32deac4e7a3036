// Package cmdline holds what Towpath's programs have in common: how they name
// the database, read a time, give their version, report an error and exit.
package cmdline

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 3
)

// ErrGaveUp marks a failure as the end of a wait, while the work itself goes on.
var ErrGaveUp = errors.New("gave up waiting")

type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Failure marks an error, if there is one, as coming from work that a valid
// command line asked for. Every other error is a mistake in the command line.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// A database URL can land in any argument, and usage errors quote arguments.
var mayHoldPassword = regexp.MustCompile(`(?s)["']?\S*(://|\S@|(?i:password)).*`)

// Execute runs a program's root command, prints its error, and returns the exit status.
func Execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true // a program that wants one adds it first
	root.Version = Version()
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status, message := exitFailure, err.Error()
	if errors.Is(err, ErrGaveUp) {
		status = exitTimeout
	} else if _, failed := errors.AsType[failure](err); !failed {
		status = exitUsage
		message = mayHoldPassword.ReplaceAllString(message, "(hidden; a database URL goes in --database-url)") +
			"\nRun `" + cmd.CommandPath() + " --help` for usage."
	}
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	_, _ = fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), strings.Join(lines, "\n"))
	return status
}

// Choose returns the choice that a user typed, in any case and with - or _.
func Choose[T ~string](flag, typed string, choices ...T) (T, error) {
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s)), "-", "_") }
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = string(choice); fold(names[i]) == fold(typed) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%s is %.40q: use one of %s", flag, typed, strings.Join(names, ", "))
}

package inspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/internal/replay"
)

// Mailbox is where a signal goes.
type Mailbox struct{ Name, Key string }

// mailboxOf reads a journal's name[key].
func mailboxOf(label string) Mailbox {
	if name, key, keyed := strings.Cut(strings.TrimSuffix(label, "]"), "["); keyed && strings.HasSuffix(label, "]") {
		return Mailbox{name, key}
	}
	return Mailbox{Name: label}
}

func (m Mailbox) command(run Ref) string {
	if m.Key != "" {
		return run.Command("signal", ShellWord(m.Name), "--key", ShellWord(m.Key), "--value JSON")
	}
	return run.Command("signal", ShellWord(m.Name), "--value JSON")
}

func (w *Wait) mailboxes() (all []Mailbox) {
	if w.Kind == replay.KindSignal {
		return []Mailbox{mailboxOf(w.Name)}
	}
	for _, c := range w.Cases {
		quoted, isSignal := strings.CutPrefix(c, replay.KindSignal+" ")
		if label, err := strconv.Unquote(quoted); isSignal && err == nil {
			all = append(all, mailboxOf(label))
		}
	}
	return all
}

// Awaited returns the mailboxes of the signals that the run is waiting for.
func (r RunDetail) Awaited() (all []Mailbox) {
	for _, w := range r.WaitingFor {
		for _, m := range w.mailboxes() {
			if !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

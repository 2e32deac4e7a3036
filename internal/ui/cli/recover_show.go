package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/audit"
	"github.com/towpath-dev/towpath/internal/store/breaks"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// recovery is what `recover` prints.
type recovery struct {
	inspect.Recovery

	Actions  []audit.BreakAction `json:"actions"`
	Released *breaks.Unknown     `json:"released,omitempty"` // by --nothing-lost
}

func (g *globals) showRecovery(ctx context.Context, cmd *cobra.Command, e *engine.Engine, released *breaks.Unknown) (err error) {
	r := recovery{Released: released}
	if r.Recovery, err = inspect.ReadRecovery(ctx, e, 0); err != nil {
		return fmt.Errorf("read the breaks: %w", err)
	}
	if r.Actions, err = audit.BreakActions(ctx, store.Of(e).DB.Reader()); err != nil {
		return fmt.Errorf("read what operators have said of breaks: %w", err)
	}
	if g.json {
		return writeJSON(cmd.OutOrStdout(), r)
	}
	t := newTable(cmd.OutOrStdout())
	if released != nil {
		t.line("Resolved " + unknownText(*released) + " as not applied, so that they are sent.")
	}
	switch {
	case len(r.Breaks) == 0:
		t.line("There has been no break: no failover or restore is known to have lost commits.")
	case r.CallsWait:
		t.line("Calls wait until workers have looked into the server.")
	default:
		t.line("Calls go on.")
	}
	latest := true
	for _, b := range r.Breaks {
		writeBreak(t, b, latest)
		latest = latest && b.Routine
	}
	if len(r.Actions) > 0 {
		t.section("Actions")
		t.row("BREAK", "ACTION", "AT", "ACTOR", "REASON")
	}
	for _, a := range r.Actions {
		t.row(strconv.FormatInt(a.Break, 10), a.Action, timeText(a.At), a.Actor, a.Reason)
	}
	return t.flush()
}

func writeBreak(t table, b inspect.Break, latest bool) {
	if b.State == inspect.BreakUnseen || b.Routine {
		t.section("The server has changed")
	} else {
		t.section(fmt.Sprint("Break ", b.ID))
	}
	t.field("Cause", b.CauseText())
	t.field("Verdict", verdictText(b))
	if !b.Routine {
		t.field("Lost time", b.LostTime())
	}
	t.field("Did not report", strings.Join(b.SilentWorkers, ", "))
	if b.Judged() {
		t.field("Written back", inspect.Counted(b.WrittenBack, "attempt"))
		t.field("Unknown", unknownText(b.Unknown))
	}
	label := "Next"
	for _, step := range nextSteps(b, latest) {
		t.row(label, step)
		label = " "
	}
}

func unknownText(n breaks.Unknown) string {
	return inspect.Counted(n.Effects, "effect") + " and " + inspect.Counted(n.Plans, "plan")
}

func verdictText(b inspect.Break) string {
	switch {
	case !b.DismissedAt.IsZero():
		return "nothing was lost, as an operator said at " + timeText(b.DismissedAt)
	case b.Routine:
		return "none yet, but nothing suggests that commits were lost"
	case b.State == inspect.BreakUnseen:
		return "none yet: commits may be lost, and no worker has looked at this server"
	case b.State == inspect.BreakOpen:
		return "none yet: commits may be lost, and the inquiry waits for workers"
	case b.State == inspect.BreakRecalled:
		return "workers have written back every attempt that was lost, so no call is repeated"
	case b.Proven:
		return "commits were lost, so whatever could have been sent in that time becomes unknown when it is due"
	}
	return "commits may be lost, so whatever could have been sent in that time becomes unknown when it is due"
}

// nextSteps says what is left to do. Only the latest break can be dismissed.
func nextSteps(b inspect.Break, latest bool) (steps []string) {
	dismissed, anyUnknown := !b.DismissedAt.IsZero(), b.Unknown != breaks.Unknown{}
	if !b.Judged() {
		steps = append(steps, "Start the workers, or wait for them to report. Do not restart one that is running: it remembers its calls.")
	}
	if anyUnknown {
		steps = append(steps, "A Check settles what has one. To list the rest, in each tenant: towpath effects list --status unknown (and plans list)",
			"Look those up at their providers, then: towpath effects resolve (or plans resolve)")
	}
	if b.Judged() && !dismissed {
		steps = append(steps, "Work that began in the lost time may be gone. If you start it again, keep its ids.")
	}
	if b.State == inspect.BreakDoubt && !dismissed {
		steps = append(steps, "Its calls may have been made all the same, so first look up those that have no Check.")
	}
	switch {
	case !latest, b.Routine, b.Proven, b.State == inspect.BreakRecalled:
	case !dismissed:
		steps = append(steps, "Only if you are sure that no commit was lost: towpath recover --nothing-lost --reason TEXT")
	case anyUnknown:
		steps = append(steps, "If it was interrupted, repeat: towpath recover --nothing-lost --reason TEXT")
	}
	if len(steps) == 0 {
		return []string{"Nothing."}
	}
	return steps
}

package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store/effects"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

var effectKind = kind[engine.EffectInfo]{
	of: inspect.KindEffect, nameFlag: "effect", statuses: convert[string](effects.Statuses),
	ownFlags: func(cmd *cobra.Command, s *selection) []string {
		cmd.Flags().StringVar(&s.owner, "run", "", "only the effects of this run")
		cmd.Flags().BoolVar(&s.flagged, "flagged", false, "only effects whose evidence contradicts their status, and that nobody has acknowledged")
		return []string{"run"}
	},
	get: (*engine.Engine).GetEffect,
	list: func(ctx context.Context, e *engine.Engine, s selection, size int, cursor string) ([]engine.EffectInfo, string, error) {
		return e.ListEffects(ctx, engine.EffectFilter{
			Effect: s.name, Statuses: convert[engine.EffectStatus](s.statuses), RunID: s.owner, Flagged: s.flagged,
			IDPrefix: s.idPrefix, Labels: s.labels, CreatedAfter: s.since, CreatedBefore: s.until, Limit: size, Cursor: cursor,
		})
	},
	sketch: func(ef engine.EffectInfo) sketch {
		return sketch{ef.ID, string(ef.Status), effects.Status(ef.Status).Final() && ef.Status != engine.EffectCompensating, ef.Error}
	},
}

// The statuses in which an effect has done what was asked of it.
var applied = []string{"succeeded", "compensated"}

func newEffectsCommand(g *globals) *cobra.Command {
	list := effectKind.newListCommand(g, "--status unknown --json", []string{"ID", "EFFECT", "STATUS", "ATTEMPTS", "RUN", "CREATED"},
		func(ef engine.EffectInfo) []string {
			return []string{ef.ID, ef.Effect, effectStatus(ef), strconv.Itoa(ef.Attempts), ef.RunID, timeText(ef.CreatedAt)}
		})
	commands := []*cobra.Command{list, newEffectsShowCommand(g), newEffectsEnqueueCommand(g), newEffectsResolveCommand(g), newEffectsAcknowledgeCommand(g)}
	for _, o := range []operation[engine.EffectInfo]{{
		verb: "retry", short: "Give a dead letter, or a failed compensation, a fresh set of attempts", apply: (*engine.Engine).RetryEffect,
		from: []string{"dead_letter", "compensation_failed"}, good: applied,
	}, {
		verb: "try-now", short: "End the pause of an effect that is backing off", apply: (*engine.Engine).TryEffectNow,
		from: []string{"retrying"}, good: applied,
	}, {
		verb: "cancel", short: "Withdraw an effect that is known not to have happened", apply: (*engine.Engine).CancelEffect,
		from: []string{"pending", "held", "retrying"}, good: []string{"cancelled"},
	}, {
		verb: "compensate", short: "Have a succeeded effect undone", apply: (*engine.Engine).CompensateEffect,
		from: []string{"succeeded"}, good: []string{"compensated"},
	}} {
		o.kind = effectKind
		o.report = func(cmd *cobra.Command, info *engine.EffectInfo) error { return g.reportEffect(cmd, info, "is now") }
		commands = append(commands, o.newCommand(g))
	}
	commands = append(commands, newEffectsApprovalsCommand(g), newEffectsLiftApprovalCommand(g), effectKind.newEraseCommand(g, (*engine.Engine).EraseEffect))
	return newGroup("effects", "Inspect, enqueue and repair effects", commands...)
}

func effectStatus(ef engine.EffectInfo) string {
	if ef.Acknowledged {
		return string(ef.Status) + " (flag acknowledged)"
	}
	if ef.Flagged {
		return string(ef.Status) + " (flagged)"
	}
	return string(ef.Status)
}

// reportEffect prints an effect as a command left it. In text, the verb leads up to its status.
func (g *globals) reportEffect(cmd *cobra.Command, info *engine.EffectInfo, verb string) error {
	var next string
	if !info.NextAttemptAt.IsZero() {
		next = " Its next attempt is due at " + timeText(info.NextAttemptAt) + "."
	}
	return say(g, cmd.OutOrStdout(), info, "Effect %s %s %s.%s", info.ID, verb, info.Status, next)
}

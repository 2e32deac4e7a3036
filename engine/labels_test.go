package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func (f *flow) runsWith(labels engine.Labels) []string {
	var ids []string
	for filter := (engine.RunFilter{Labels: labels, Limit: 1}); ; {
		page, next, err := f.Client.ListRuns(f.Ctx, filter)
		require.NoError(f.t, err)
		ids = append(ids, pg.Pluck(page, func(r engine.RunInfo) string { return r.Workflow + ":" + r.ID[:1] })...)
		if filter.Cursor = next; next == "" {
			return ids
		}
	}
}

func TestLabelsAreInheritedChangedAndFound(t *testing.T) {
	f := newFlow(t)
	plan := engine.NewPlan[string, string]("flow.labelled")
	f.child = func(w *engine.Context, in string) (string, error) { return flowEffect.Call(w, "call", in) }
	f.Worker(func(e *engine.Engine) {
		plan.Handle(e, func(_ context.Context, in string) (string, error) { return in, nil })
		f.handlers(func(w *engine.Context, in string) (string, error) {
			if in != "a" {
				return "", nil
			}
			_, callErr := flowEffect.Call(w, "before", in)
			setErr := engine.SetLabels(w, engine.Labels{"stage": "shipped", "draft": ""})
			_, childErr := flowChild.Child(w, "child", in, engine.Labels{"part": "1"}).Get(w)
			_, planErr := plan.Call(w, "plan", "", []string{in})
			return "", errors.Join(callErr, setErr, childErr, planErr)
		})(e)
	})
	f.start("a", engine.Labels{"customer": "42"}, engine.Labels{"draft": "yes"})
	f.requireResult("a", "")
	f.start("b", engine.Labels{"customer": "42"})
	f.start("c", engine.Labels{"customer": "43"})
	_, err := flowWorkflow.Start(f.Ctx, f.Client.Tenant("other"), "d", "", engine.Labels{"customer": "42"})
	require.NoError(t, err)

	require.Equal(t, engine.Labels{"customer": "42", "stage": "shipped"}, f.Run("a", engine.RunCompleted).Labels)
	require.Len(t, f.runsWith(engine.Labels{"customer": "42"}), 3)
	require.Equal(t, []string{"flow:c"}, f.runsWith(engine.Labels{"customer": "43"}))
	require.Len(t, f.runsWith(engine.Labels{"customer": "42", "stage": "shipped"}), 2)
	require.Empty(t, f.runsWith(engine.Labels{"draft": "yes"}))

	calls, _, err := f.Client.ListEffects(f.Ctx, engine.EffectFilter{Labels: engine.Labels{"customer": "42"}})
	require.NoError(t, err)
	require.Equal(t, []engine.Labels{{"customer": "42", "stage": "shipped", "part": "1"}, {"customer": "42", "draft": "yes"}},
		pg.Pluck(calls, func(e engine.EffectInfo) engine.Labels { return e.Labels }))
	plans, _, err := f.Client.ListPlans(f.Ctx, engine.PlanFilter{Labels: engine.Labels{"stage": "shipped"}})
	require.NoError(t, err)
	require.Len(t, plans, 1)

	f.Until("all have ended", func() bool {
		return testenv.Value[bool](f.Env, `SELECT bool_and(finished_at IS NOT NULL) FROM towpath.run`)
	})
	for _, table := range []string{"run", "effect", "plan"} {
		f.Exec(`UPDATE towpath.` + table + ` SET finished_at = finished_at - interval '1 year'`)
	}
	f.Until("retention has dropped the labels", func() bool {
		_, err := f.Client.CleanUp(f.Ctx)
		require.NoError(t, err)
		return testenv.Value[int](f.Env, `SELECT count(*) FROM towpath.label`) == 0
	})
}

func TestLabelsPastALimitAreRefusedByName(t *testing.T) {
	f := newFlow(t)
	many := engine.Labels{}
	for n := range 17 {
		many[fmt.Sprint("n", 10+n)] = "x"
	}
	for want, labels := range map[string]engine.Labels{
		`17 labels, over the limit of 16: drop some, such as "n26"`: many,
		`the value of label "note"`:                                 {"note": strings.Repeat("x", 256)},
		`the name of label "xxx`:                                    {strings.Repeat("x", 256): "v"},
		`"a=b"`:                                                     {"a=b": "c"},
	} {
		_, err := flowWorkflow.Start(f.Ctx, f.Client, "r", "", labels)
		require.ErrorContains(t, err, want)
		_, err = flowEffect.Enqueue(f.Ctx, f.Client, "e", "", labels)
		require.ErrorContains(t, err, want)
		_, err = f.Pool.Exec(f.Ctx, f.SQL(`SELECT towpath.start_workflow('flow', 'r', '""', labels => $1)`), labels)
		require.ErrorContains(t, err, want)
	}

	delete(many, "n26")
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		return fmt.Sprint(engine.SetLabels(w, engine.Labels{"one more": "x"})), nil
	})
	f.start("r", many)
	require.Len(t, f.Run("r", engine.RunCompleted).Labels, 16)
	refusal, _ := f.wait("r")
	require.Contains(t, refusal, "over the limit of 16")
}

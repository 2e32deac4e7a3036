package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

func TestLabelsStayTextAndLeadToTheirWork(t *testing.T) {
	t.Parallel()
	const value = `<img onerror="alert(1)">&x=1`
	r, labels := testenv.New(t), engine.Labels{"customer": value}
	_, err := engine.NewWorkflow[int, int]("w").Start(r.Ctx, r.Client, "labelled", 1, labels)
	require.NoError(t, err)
	_, err = engine.NewEffect[int, int]("e").Enqueue(r.Ctx, r.Client, "labelled", 1, labels)
	require.NoError(t, err)
	_, err = engine.NewPlan[int, int]("p").Start(r.Ctx, r.Client, "labelled", []int{1}, labels)
	require.NoError(t, err)
	r.Exec(`SELECT towpath.start_workflow('w', 'bare', '1'), towpath.enqueue_effect('e', 'bare', '1')`)

	u := newUser(t, serve(t, newConsole(t, r.Client, console.Config{})))
	for _, page := range []string{"run", "effect", "plan"} {
		shown := u.open(page, "id", "labelled")
		require.Empty(t, shown.having("onerror"))
		require.Empty(t, shown.follow("customer="+value).says("labelled").lacks("bare").having("onerror"))
	}
	u.open("find", "id", "customer="+value).says("labelled").lacks("bare")
	u.try("runs", "label", "42").says("NAME=VALUE")
}

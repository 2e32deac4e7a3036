package cli

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const farOff = "2999-01-31T09:00:00Z"

func TestEnqueueSendsTheExactInputOnceForAnID(t *testing.T) {
	t.Parallel()
	const input = `{"z":616581622363398142,"a":1.10}`
	o := operator{Env: testenv.New(t), stdin: input}
	enqueue := []string{"effects", "enqueue", "mail", "--id", "e", "--input", "-"}
	require.Contains(t, o.fails(enqueue...), "no worker has ever handled")

	var calls atomic.Int32
	o.Worker(func(e *engine.Engine) {
		engine.NewEffect[json.RawMessage, json.RawMessage]("mail", engine.Queue("post")).Handle(e,
			func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
				calls.Add(1)
				return in, nil
			})
	})
	require.Contains(t, o.ok(enqueue...), "Effect e was enqueued")
	require.Equal(t, input, string(o.Effect("e", engine.EffectSucceeded).Output))
	require.Equal(t, "Effect e was there already, and is succeeded.\n", o.ok(enqueue...))
	require.Contains(t, o.fails("effects", "enqueue", "mail", "--id", "e", "--input", "2"), `"e"`)
	require.Contains(t, o.ok("effects", "show", "e", "--json"), `"evidence":[],"actions":[]`)

	later := decode[engine.EffectInfo](t, o.ok("effects", "enqueue", "mail", "--input", "1", "--json", "--tenant", "acme",
		"--queue", "slow", "--priority", "3", "--start-at", farOff, "--header", "a=1,2", "--header", "b=x=y"))
	require.NotEmpty(t, later.ID)
	require.Equal(t, []string{"acme", "slow", farOff}, []string{later.Tenant, later.Queue, later.NextAttemptAt.UTC().Format(time.RFC3339)})
	require.Equal(t, 3, later.Priority)
	require.Equal(t, engine.Headers{"a": "1,2", "b": "x=y"}, later.Headers)
	require.EqualValues(t, 1, calls.Load())
}

func TestRetryCompensateAndCancelActOnceAndAreRecorded(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	var calls, refunds atomic.Int32
	o.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(_ context.Context, in json.RawMessage) (json.RawMessage, error) {
			if calls.Add(1) == 1 {
				return nil, engine.Permanent(errors.New("declined"))
			}
			return in, nil
		}).Compensate(func(context.Context, json.RawMessage, json.RawMessage) error {
			refunds.Add(1)
			return nil
		})
	})
	o.ok("effects", "enqueue", "charge", "--id", "e", "--input", "1")
	o.Effect("e", engine.EffectDeadLetter)
	require.Contains(t, o.fails("effects", "compensate", "e"), "dead_letter")
	o.fails("effects", "retry", "e", "--tenant", "other")

	o.ok("effects", "retry", "e", "--actor", "support", "--reason", "new card")
	o.Effect("e", engine.EffectSucceeded)
	require.Contains(t, o.fails("effects", "cancel", "e"), "succeeded")

	o.ok("effects", "compensate", "e")
	o.Effect("e", engine.EffectCompensated)
	require.Equal(t, "Effect e is now compensated.\n", o.ok("effects", "compensate", "e"))
	require.Regexp(t, `\nActions\nACTION .*\nretry +\S+ +support +new card\ncompensate +\S+ +`+osUser()+` +-\n$`, o.ok("effects", "show", "e"))

	o.ok("effects", "enqueue", "charge", "--id", "later", "--input", "1", "--start-at", farOff)
	require.Equal(t, engine.EffectCancelled, decode[engine.EffectInfo](t, o.ok("effects", "cancel", "later", "--json")).Status)
	require.Equal(t, []int32{2, 1}, []int32{calls.Load(), refunds.Load()})
}

func TestAnUnknownEffectCannotBeRetriedCancelledOrCompensated(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"e": "1"})
	for _, command := range []string{"retry", "cancel", "compensate"} {
		require.Contains(t, o.fails("effects", command, "e"), "unknown")
	}
	detail := decode[effectDetail](t, o.ok("effects", "show", "e", "--json"))
	require.Equal(t, engine.EffectUnknown, detail.Status)
	require.Empty(t, detail.Actions)
}

func TestAnAcknowledgedFlagNeedsNobodyUntilThereIsMoreEvidence(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"e": "1"})
	acknowledge := []string{"effects", "acknowledge", "e", "--reason", "refunded by hand", "--actor", "dana"}
	contradict := func() {
		require.Contains(t, o.fails(resolving("e", "--as", "succeeded", "--result", "1")...), "flagged")
	}
	require.Contains(t, o.fails(acknowledge...), "not flagged")
	o.ok(resolving("e", "--as", "dead-letter")...)
	o.ok(resolving("e", "--as", "not-applied")...)
	contradict()
	o.run(1, "doctor", "--strict")

	o.run(2, "effects", "acknowledge", "e")
	o.fails(append(acknowledge, "--tenant", "other")...)
	for range 2 {
		require.Equal(t, "Acknowledged. The effect stays dead_letter.\n", o.ok(acknowledge...))
	}
	require.Regexp(t, `(?s)dead_letter \(flag acknowledged\).*\nActions\nACTION [^\n]*\nacknowledge +\S+ +dana +refunded by hand\n$`, o.ok("effects", "show", "e"))
	require.Equal(t, "[]\n", o.ok("effects", "list", "--flagged", "--json"))
	o.ok("doctor", "--strict")
	require.Contains(t, o.fails("effects", "retry", "e"), "went through after all")

	contradict()
	require.Contains(t, o.ok("effects", "list", "--flagged"), "dead_letter (flagged)")
	o.run(1, "doctor", "--strict")
}

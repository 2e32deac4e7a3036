package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/checkpoint"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/reconcile"
	"github.com/towpath-dev/towpath/scheduler"
)

func (s *shop) recorded(runID string) string {
	return testenv.Value[string](s.Env, `
		SELECT coalesce(string_agg(name || ' by ' || actor || ': ' || note, '; '), '') FROM towpath.history WHERE run_id = $1 AND kind = 'action'`, runID)
}

func TestActionsOnRunsAreRecordedWithTheirActor(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	u := s.user()
	for _, id := range []string{"signal", "cancel", "terminate"} {
		s.order(id, "late")
	}
	s.order("retry", "bug")

	page := u.open("run", "id", "signal")
	page.submit("Send signal", "value", "1").is(http.StatusBadRequest).says("Give your name")
	page.submit("Send signal", "actor", "dana", "signal", " ", "value", "").is(http.StatusBadRequest).says("signal's name is empty", "give the signal's value")
	refused := page.submit("Send signal", "actor", "dana", "value", "\n{\r\n  'a': </textarea>", "reason", "by\u202ehand").is(http.StatusBadRequest).says("line 3, column 3")
	_, fields := refused.form("Send signal")
	require.Equal(t, []string{"\n{\n  'a': </textarea>", "by\u202ehand", "dana"}, []string{fields.Get("value"), fields.Get("reason"), fields.Get("actor")})
	require.Empty(t, s.recorded("signal"))
	page.do("Send signal", "value", "\uFEFF 9007199254740993\r\n", "reason", "by hand").says("The signal was sent")
	require.JSONEq(t, `"parcel 9007199254740993"`, string(s.Run("signal", engine.RunCompleted).Output))
	page.do("Send signal", "value", "\uFEFF 9007199254740993\r\n", "reason", "by hand").says("had been sent already")
	for _, twin := range []*screen{page, refused} {
		_, kept := twin.submit("Send signal", "actor", "dana", "value", "12").is(http.StatusConflict).says("with other values").form("Send signal")
		require.Equal(t, "12", kept.Get("value"))
	}
	require.Equal(t, "signal shipped by dana: by hand", s.recorded("signal"))
	u.open("run", "id", "signal").says("signal shipped dana by hand").lacks("sent already")

	// The name is remembered.
	u.open("run", "id", "cancel").submit("Cancel run", "reason", "ticket 7").is(http.StatusOK)
	s.Run("cancel", engine.RunCancelled)
	require.Equal(t, "cancel by dana: ticket 7", s.recorded("cancel"))

	page = u.open("run", "id", "terminate")
	page.submit("Terminate", "reason", strings.Repeat("x", 5000)).is(http.StatusRequestEntityTooLarge).says("over the limit of 4096")
	page.do("Terminate", "reason", "fraud").says("unfinished")
	s.Run("terminate", engine.RunTerminated)
	page.submit("Cancel run", "reason", "too late").is(http.StatusConflict).says("already terminated")
	require.Equal(t, "terminate by dana: fraud", s.recorded("terminate"))

	s.mended.Store(true)
	u.open("run", "id", "retry").do("Retry", "reason", "deployed")
	s.Run("retry", engine.RunCompleted)
	require.Equal(t, "retry by dana: deployed", s.recorded("retry"))
}

func TestActionsOnEffectsAndPlans(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	u := s.user()
	for _, id := range []string{"asked", "absent", "unsure", "found"} {
		s.charge(id, order{Trouble: "timeout"}, engine.EffectUnknown)
	}
	s.charge("retried", order{Trouble: "decline"}, engine.EffectDeadLetter)
	s.plan("poor", checkpoint.Paused, "a", "costly")
	s.plan("unwanted", checkpoint.Paused, "costly")
	s.plan("lost", checkpoint.Unknown, "a", "timeout", "c")
	resolve := func(page *screen, outcome string, more ...string) *screen {
		return page.submit("Resolve", append(more, "outcome", outcome, "evidence", "ticket 7", "note", "looked", "actor", "dana")...)
	}

	page := u.open("quarantine", "id", "found")
	resolve(page, "").is(http.StatusBadRequest).says("Choose what became of the call")
	resolve(page, "succeeded", "result", "").is(http.StatusBadRequest).says("must carry the effect's result")
	resolve(page, "succeeded").is(http.StatusBadRequest).says("still the example")
	resolve(page, "not_applied", "result", "{}").is(http.StatusBadRequest).says("only with a success")
	resolve(page, "not_applied", "attempt", "").is(http.StatusBadRequest).says("which attempt you looked at")
	refused := resolve(page, "succeeded", "result", `{“id”: 1}`, "reference", "ch_9").is(http.StatusBadRequest).says("line 1, column 2")
	refused.submit("Resolve", "result", `{"id": "ch_9"}`).is(http.StatusOK).says("Attempt 1 of effect found was resolved as succeeded", "lost unknown")
	records, err := reconcile.New(s.Client, reconcile.Config{}).Records(s.Ctx, "found")
	require.NoError(t, err)
	require.Equal(t, []reconcile.Record{{
		Attempt: 1, Outcome: reconcile.Succeeded, Actor: "dana", Source: "console", Evidence: "ticket 7", Note: "looked", Reference: "ch_9",
		From: engine.EffectUnknown, To: engine.EffectSucceeded, At: records[0].At,
	}}, records)

	// A form that was opened on attempt 1 cannot release attempt 2, however often it is sent.
	page, other := u.open("effect", "id", "absent"), u.open("effect", "id", "absent")
	resolve(page, "not_applied").is(http.StatusOK)
	s.Until("attempt 2 is unknown", func() bool { return s.Effect("absent", engine.EffectUnknown).Attempts == 2 })
	resolve(page, "not_applied").is(http.StatusOK).says("had been sent already")
	resolve(resolve(other, "not_applied").is(http.StatusConflict), "not_applied").is(http.StatusConflict).says("there is now effect absent, unknown after attempt 2")
	require.Equal(t, 2, s.Effect("absent", engine.EffectUnknown).Attempts)

	page = resolve(u.open("effect", "id", "unsure"), "dead_letter").is(http.StatusOK).says("given up with its outcome unknown").lacks("Cancel effect")
	resolve(page, "not_applied").is(http.StatusOK).do("Cancel effect", "reason", "paid by hand").says("cancel dana paid by hand")
	s.Effect("unsure", engine.EffectCancelled)

	s.mended.Store(true)
	u.open("dead-letters").follow("retried").do("Retry").says("retry dana")
	s.Effect("retried", engine.EffectSucceeded)
	u.open("effect", "id", "retried").do("Compensate").says("compensate dana")
	s.Effect("retried", engine.EffectCompensated)

	u.open("quarantine").do("Ask providers now").says("Ask the providers", "from all that was unknown")
	require.JSONEq(t, `{"id": "ch_found"}`, string(s.Effect("asked", engine.EffectSucceeded).Output))

	page = u.open("plan", "id", "poor")
	other = u.open("plan", "id", "poor")
	page.do("Resume").says("resume dana funding")
	s.planIs("poor", checkpoint.Completed)
	other.submit("Resume", "actor", "dana").is(http.StatusConflict).says("Look at it again")
	page.submit("Stop", "actor", "dana").is(http.StatusConflict).says("already completed")
	u.open("plan", "id", "unwanted").do("Stop", "reason", "the customer left").says("stop dana the customer left")
	s.planIs("unwanted", checkpoint.Stopped)
	page = u.open("plan", "id", "lost")
	resolve(page, "succeeded", "result", `"b"`, "step", "0").is(http.StatusConflict)
	resolve(page, "succeeded", "result", `"b"`).is(http.StatusOK).says("attempt 1 of step 1 · dana console")
	s.planIs("lost", checkpoint.Completed)
}

func TestAcknowledgingClearsTheQuarantineAndTheOverview(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	u := s.user()
	s.order("r", "decline")
	id := s.EffectOf("r", engine.EffectDeadLetter).ID
	u.open("run", "id", "r").lacks("Acknowledge")
	_, err := testenv.Trusting(s.Client).Resolve(s.Ctx, testenv.Resolution(id, reconcile.Succeeded, `{"id": "ch_1"}`))
	require.ErrorIs(t, err, engine.ErrConflict)
	s.Exec(`UPDATE towpath.run SET note = 'a compensation failed' WHERE id = 'r'`)
	u.open("overview").says("Quarantine1", "1 flagged effect", "1 partly compensated run")

	for _, page := range []*screen{u.open("quarantine").follow("Open with its payloads").lacks("Cancel effect"), u.open("run", "id", "r")} {
		page.submit("Acknowledge", "actor", "dana").is(http.StatusBadRequest).says("what was done about it")
		page.do("Acknowledge", "reason", "refunded by hand").says("acknowledge dana refunded by hand").lacks("What was done")
	}
	u.open("quarantine").says("Nothing is in doubt")
	u.open("dead-letters").says("flag acknowledged")
	u.open("overview").lacks("Quarantine1", "1 flagged effect", "1 partly compensated run")
}

func TestActionsOnSchedulesAndQueues(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	u := s.user()
	require.NoError(t, scheduler.Set(s.Ctx, s.Client, "often", invoice, 1, scheduler.Spec{Every: time.Second}))
	u.open("schedule", "id", "often").do("Pause", "reason", "audit").says("often paused", "pause dana audit")
	s.Until("a tick is skipped", func() bool { return strings.Contains(u.open("schedule", "id", "often").text(), "UTC paused") })
	s.Until("its last run has ended", func() bool {
		return !testenv.Value[bool](s.Env, `SELECT EXISTS (SELECT FROM towpath.runs WHERE finished_at IS NULL)`)
	})
	u.open("schedule", "id", "often").do("Trigger now").says("A tick was added, for run often@", "trigger dana").
		do("Resume").says("often active", "resume dana")

	u.open("queues").do("Pause", "reason", "the bank is down").says("effects paused", "by dana: the bank is down", "workflows active").
		do("Resume").says("effects active", "Resumed")

	s.charge("lost", order{Trouble: "timeout"}, engine.EffectUnknown)
	page := u.open("quarantine")
	page.submit("Turn on reconciliation", "every", "soon").is(http.StatusBadRequest).says(`"soon"`)
	page.do("Turn on reconciliation", "every", "2 Minutes").says("was turned on, every 2m").lacks("Reconciliation is off")
	r, err := scheduler.GetReconciliation(s.Ctx, s.Client)
	require.NoError(t, err)
	require.Equal(t, []any{2 * time.Minute, "dana"}, []any{r.Every, r.Actor})
}

func TestActionsOnBreakersAndOnWorkThatIsBackingOff(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	u := s.user()
	u.open("breakers").do("Hold calls", "reason", "no funds").says("calls.transcribe forced", "by dana: no funds", "card.charge closed").
		do("Close").says("calls.transcribe closed")

	s.charge("later", order{Trouble: "busy"}, engine.EffectRetrying)
	s.mended.Store(true)
	u.open("effect", "id", "later").do("Try now")
	s.Effect("later", engine.EffectSucceeded)
	u.open("effect", "id", "later").lacks("Try now")
}

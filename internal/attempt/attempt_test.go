package attempt_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/attempt"
	"github.com/towpath-dev/towpath/internal/retry"
)

var errPlain = errors.New("status 502")

func failing(err error) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return "", err }
}

func TestOutcomeTable(t *testing.T) {
	for name, test := range map[string]struct {
		fn              func(context.Context) (string, error)
		strict, lenient retry.Class
	}{
		"a result":            {failing(nil), retry.Succeeded, retry.Succeeded},
		"unmarked":            {failing(errPlain), retry.Doubtful, retry.Other},
		"not applied":         {failing(retry.Mark(errPlain, retry.NotApplied, 0)), retry.NotApplied, retry.NotApplied},
		"permanent":           {failing(retry.Mark(errPlain, retry.Permanent, 0)), retry.Permanent, retry.Permanent},
		"unknown":             {failing(retry.Mark(errPlain, retry.Unknown, 0)), retry.Unknown, retry.Unknown},
		"a broken connection": {failing(io.ErrUnexpectedEOF), retry.Doubtful, retry.Doubtful},
		"a panic":             {func(context.Context) (string, error) { panic("boom") }, retry.Doubtful, retry.Doubtful},
		"not applied, after its deadline": {func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", retry.Mark(errPlain, retry.NotApplied, 0)
		}, retry.Doubtful, retry.Doubtful},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for _, inline := range []bool{false, true} {
					for lenient, want := range map[bool]retry.Class{false: test.strict, true: test.lenient} {
						o, late := attempt.Make(t.Context(), attempt.Rules{Deadline: time.Now().Add(time.Minute), Lenient: lenient, Inline: inline}, test.fn)
						require.Nil(t, late)
						require.Equal(t, want, o.Class)
						require.Equal(t, name == "unmarked" && !lenient, o.Note != "")
					}
				}
			})
		})
	}
}

func TestACallIsNotSentPastItsDeadlineOrWithoutItsLease(t *testing.T) {
	t.Parallel()
	for _, rules := range []attempt.Rules{
		{Deadline: time.Now(), Inline: true},
		{Deadline: time.Now().Add(time.Hour), Alive: func() bool { return false }},
	} {
		o, _ := attempt.Make(t.Context(), rules, failing(nil))
		require.Equal(t, retry.NotApplied, o.Class)
	}
}

func TestACallThatHangsIsUnknownUntilItsLateAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(context.Context) (string, error) {
			time.Sleep(time.Hour)
			return "paid", nil
		}
		began := time.Now()
		o, late := attempt.Make(t.Context(), attempt.Rules{Deadline: began.Add(time.Minute)}, slow)
		require.Equal(t, retry.Unknown, o.Class)
		require.Equal(t, time.Minute+attempt.Grace, time.Since(began))
		require.Equal(t, attempt.Outcome[string]{Value: "paid"}, late())

		o, _ = attempt.Make(t.Context(), attempt.Rules{Deadline: time.Now().Add(time.Minute), Inline: true}, slow)
		require.Equal(t, "paid", o.Value, "an inline call is waited for")
	})
}

func TestOnlyADeliberateAndTimelyDenialRulesACallOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		denial := retry.Mark(errPlain, retry.NotApplied, 0)
		check := func(takes time.Duration, err error) (attempt.Answer, error) {
			return attempt.Check(t.Context(), new(attempt.Call), time.Minute, func(ctx context.Context) ([]byte, error) {
				attempt.From(ctx).SetReference("ch_1")
				time.Sleep(takes)
				return []byte("1"), err
			})
		}
		answer, err := check(0, nil)
		require.NoError(t, err)
		require.Equal(t, attempt.Answer{Applied: true, Output: []byte("1"), Reference: "ch_1"}, answer)
		answer, err = check(0, denial)
		require.NoError(t, err)
		require.False(t, answer.Applied)

		_, err = check(time.Minute, denial)
		require.ErrorIs(t, err, errPlain)
		_, err = check(0, retry.Later(errPlain, 0))
		require.ErrorIs(t, err, errPlain)
	})
}

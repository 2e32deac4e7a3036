package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/bulkresolve"
)

// withRecords returns the command that applies a file. The file is dated ahead, so that its age refuses no row.
func withRecords(t *testing.T, text string) (args []string, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "records.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	return resolving("--file="+path, "--yes", "--json"), path
}

func (o operator) verdicts(t *testing.T, wantStatus int, args ...string) (all []string) {
	t.Helper()
	stdout, _ := o.run(wantStatus, args...)
	for _, r := range decode[[]bulkresolve.Result](t, stdout) {
		all = append(all, r.ID+" "+string(r.Verdict))
	}
	return all
}

func (o operator) untilUnknownAt(id string, attempt int) {
	o.Until(fmt.Sprint("attempt ", attempt, " is unknown"), func() bool { return o.Effect(id, engine.EffectUnknown).Attempts == attempt })
}

func (o operator) resolutions() []string {
	return testenv.Value[[]string](o.Env, `SELECT ARRAY(SELECT concat_ws(' ', subject_id, attempt, outcome, evidence) FROM towpath.resolution ORDER BY pk)`)
}

func TestAFileResolvesEachRowOnceHoweverOftenItIsRun(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"a": "1", "b": "1", "c": "1"})
	key := func(id string) string { return o.Effect(id, engine.EffectUnknown).IdempotencyKey }
	apply, _ := withRecords(t, "key,id,outcome,reference,result\n"+
		"tp_0,,succeeded,,1\n"+
		key("a")+",,succeeded,ch_1,7\n"+
		key("b")+",,not-applied\n"+
		",nobody,succeeded,,1\n"+
		key("c")+",ch_3,succeeded,,1\n"+
		",c,paid\n")

	require.Equal(t, []string{" unmatched", "a selected", "b selected", "nobody unmatched", "c refused", "c refused"},
		o.verdicts(t, 0, append(apply, "--dry-run")...))
	require.Equal(t, " unmatched", o.verdicts(t, 1, append(apply, "--tenant", "acme")...)[1])
	require.Empty(t, o.resolutions())

	require.Equal(t, []string{" unmatched", "a done", "b done", "nobody unmatched", "c refused", "c refused"}, o.verdicts(t, 1, apply...))
	a := o.Effect("a", engine.EffectSucceeded)
	require.Equal(t, "ch_1 7", a.Reference+" "+string(a.Output))
	o.untilUnknownAt("b", 2)

	text, _ := o.run(1, apply[:len(apply)-1]...)
	require.Regexp(t, `line 2 +tp_0 +unmatched`, text)
	require.Regexp(t, `line 4 +b +skipped .* look into attempt 2`, text)
	require.Contains(t, text, "Of 6 rows: 0 done, 2 refused, 2 matched nothing, and 2 skipped")
	require.Equal(t, []string{"a 1 succeeded ticket 7 (line 3)", "b 1 not_applied ticket 7 (line 4)"}, o.resolutions())

	second, _ := withRecords(t, `{"id": "b", "outcome": "not-applied", "attempt": 2}`)
	require.Equal(t, []string{"b done"}, o.verdicts(t, 0, second...))
	o.untilUnknownAt("b", 3)
	require.Equal(t, []string{"b skipped"}, o.verdicts(t, 0, second...))
	require.Len(t, o.resolutions(), 3)
}

func TestAFileCannotReleaseACallThatItDoesNotRuleOut(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"a": "1", "b": "1"})
	failedFirst, _ := withRecords(t, "id,outcome,result\na,not-applied,\na,succeeded,1\n")
	require.Equal(t, []string{"a refused", "a done"}, o.verdicts(t, 1, failedFirst...))
	require.Equal(t, 1, o.Effect("a", engine.EffectSucceeded).Attempts)

	old, path := withRecords(t, "id,outcome\nb,not-applied\n")
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	stdout, _ := o.run(1, old...)
	require.Contains(t, stdout, "after the file was written")
	require.Len(t, o.resolutions(), 1)
}

func TestAFileFlagsASecondSuccessOnce(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"a": "1"})
	twice, _ := withRecords(t, "id,outcome,reference,result\na,succeeded,ch_1,1\na,succeeded,ch_1,1\na,succeeded,ch_2,1\n")
	require.Equal(t, []string{"a done", "a skipped", "a refused"}, o.verdicts(t, 1, twice...))
	require.True(t, o.Effect("a", engine.EffectSucceeded).Flagged)
	require.NoError(t, o.Client.AcknowledgeEffect(o.Ctx, "a"))
	require.Equal(t, []string{"a skipped", "a skipped", "a skipped"}, o.verdicts(t, 0, twice...))
	require.True(t, o.Effect("a", engine.EffectSucceeded).Acknowledged)
}

func TestFiltersResolveOnlyTheAttemptsThatWereLookedInto(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"x-1": "1", "y-1": "1"})
	release := resolving("--id-prefix=x-", "--as", "not-applied", "--json")
	_, refusal := o.run(2, release...)
	require.Contains(t, refusal, "--yes")
	require.Equal(t, []string{"x-1 selected"}, o.verdicts(t, 0, append(release, "--dry-run")...))
	require.Empty(t, o.resolutions())

	release = append(release, "--yes")
	require.Equal(t, []string{"x-1 done"}, o.verdicts(t, 0, release...))
	o.untilUnknownAt("x-1", 2)
	require.Equal(t, []string{"x-1 skipped"}, o.verdicts(t, 0, release...))
	require.Equal(t, []string{"x-1 refused"}, o.verdicts(t, 1, resolving("--id-prefix=x-", "--as", "dead-letter", "--json", "--yes")...))
	require.Equal(t, []string{"x-1 done"}, o.verdicts(t, 0, append(release, "--attempt", "2")...))
	o.untilUnknownAt("x-1", 3)
	require.ElementsMatch(t, []string{"x-1 done", "y-1 done"},
		o.verdicts(t, 0, resolving("--status=unknown", "--as", "succeeded", "--result", "{}", "--json", "--yes")...))
	require.Len(t, o.resolutions(), 4)
}

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

func TestMain(m *testing.M) {
	completionPatience = time.Hour
	pgtest.Main(m)
}

var charge = engine.NewEffect[json.RawMessage, json.RawMessage]("charge", engine.Retry{Initial: 1})

type effectDetail = inspect.EffectDetail

// operator runs commands against one schema.
type operator struct {
	*testenv.Env

	stdin string
}

func (o operator) run(wantStatus int, args ...string) (stdout, stderr string) {
	o.T.Helper()
	var out, errOut strings.Builder
	args = append([]string{"--database-url", pgtest.URL(), "--schema", o.Schema}, args...)
	status := Run(o.Ctx, args, strings.NewReader(o.stdin), &out, &errOut)
	require.Equal(o.T, wantStatus, status, "towpath %q: %s", args[4:], &errOut)
	return out.String(), errOut.String()
}

func (o operator) ok(args ...string) string {
	o.T.Helper()
	stdout, stderr := o.run(0, args...)
	require.Empty(o.T, stderr)
	return stdout
}

func (o operator) fails(args ...string) string {
	o.T.Helper()
	stdout, stderr := o.run(1, args...)
	require.Empty(o.T, stdout)
	return stderr
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v))
	return v
}

// withUnknown returns an operator whose worker ends every attempt as unknown, with this text.
func withUnknown(t *testing.T, text string, inputs map[string]string) operator {
	t.Helper()
	o := operator{Env: testenv.New(t)}
	o.Worker(func(e *engine.Engine) {
		charge.Handle(e, func(context.Context, json.RawMessage) (json.RawMessage, error) {
			return nil, engine.Unknown(errors.New(text))
		})
	})
	for id, input := range inputs {
		_, err := charge.Enqueue(o.Ctx, o.Client, id, json.RawMessage(input))
		require.NoError(t, err)
		o.Effect(id, engine.EffectUnknown)
	}
	return o
}

func resolving(id string, args ...string) []string {
	return append([]string{"effects", "resolve", id, "--evidence", "ticket 7", "--note", "looked"}, args...)
}

func TestListCoversEveryPageUnlessLimited(t *testing.T) {
	t.Parallel()
	o := operator{Env: testenv.New(t)}
	require.Equal(t, "[]\n", o.ok("effects", "list", "--json"))

	const count = pageSize + 3
	tx, err := o.Pool.Begin(o.Ctx)
	require.NoError(t, err)
	defer tx.Rollback(o.Ctx)
	for i := range count {
		_, err := charge.EnqueueTx(o.Ctx, o.Client, tx, fmt.Sprint("e-", i), json.RawMessage(`"secret"`))
		require.NoError(t, err)
	}
	require.NoError(t, tx.Commit(o.Ctx))

	list := func(args ...string) []engine.EffectInfo {
		return decode[[]engine.EffectInfo](t, o.ok(append([]string{"effects", "list", "--json"}, args...)...))
	}
	all := list()
	require.Len(t, all, count)
	for i, ef := range all {
		require.Equal(t, fmt.Sprint("e-", count-1-i), ef.ID)
		require.Empty(t, ef.Input)
	}
	require.Equal(t, all[:2], list("--limit", "2"))
	require.Equal(t, all[:pageSize+1], list("--limit", fmt.Sprint(pageSize+1)))
	require.Len(t, list("--status", "Dead-Letter, PENDING", "--effect", "charge"), count)
	for _, none := range [][]string{{"--status", "unknown"}, {"--tenant", "other"}, {"--effect", "mail"}, {"--run", "r"}, {"--flagged"}} {
		require.Empty(t, list(none...), none)
	}
	require.Regexp(t, `^ID      EFFECT  STATUS   ATTEMPTS  RUN  CREATED\ne-1002  charge  pending  0         -    20\S+Z\n$`,
		o.ok("effects", "list", "--limit", "1"))
}

func TestShowPrintsPayloadsExactlyWithAttemptsAndAuditRecords(t *testing.T) {
	t.Parallel()
	const (
		input  = `{"z":616581622363398142,"a":[1.10,1e400,"<&>\u0000é"]}`
		output = `{"id":123456789012345678901234567890}`
	)
	o := withUnknown(t, "no answer", map[string]string{"e": input})
	require.Equal(t, "Effect e is now succeeded.\n", o.ok(resolving("e", "--as", "Succeeded", "--result", output, "--reference", "ch_1")...))

	text := o.ok("effects", "show", "e")
	require.Contains(t, text, "\nInput\n"+input+"\n\nOutput\n"+output+"\n")
	require.Regexp(t, `\nReference +ch_1\n`, text)
	require.Regexp(t, `\n1 +unknown .* no answer\n`, text)
	require.Regexp(t, `\n1 +succeeded +unknown -> succeeded .* cli +ticket 7 +looked\n`, text)

	detail := decode[effectDetail](t, o.ok("effects", "show", "e", "--json"))
	require.Equal(t, []string{input, output}, []string{string(detail.Input), string(detail.Output)})
	require.Len(t, detail.AttemptHistory, 1)
	require.Len(t, detail.Resolutions, 1)
	require.Equal(t, osUser(), detail.Resolutions[0].Actor)
}

func TestUsersTextCannotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	const (
		hostile = "\x1b[2J\r\n\t\u009b\u202e\x7f"
		id      = "e\u202e"
	)
	input, err := json.Marshal(hostile)
	require.NoError(t, err)
	o := withUnknown(t, hostile, map[string]string{id: string(input)})

	all := o.ok(resolving(id, "--as", "dead_letter", "--note", hostile, "--actor", hostile)...) +
		o.ok("effects", "list") + o.ok("effects", "list", "--json") + o.ok("effects", "show", id)
	asJSON := o.ok("effects", "show", id, "--json")
	_, usage := o.run(2, "effects", "list", "--"+hostile)
	require.NotRegexp(t, `[^\n -~]`, all+asJSON+usage)
	require.Contains(t, all, `\x1b[2J\r\n\t\u009b\u202e\x7f`)

	detail := decode[effectDetail](t, asJSON)
	require.Equal(t, hostile, decode[string](t, string(detail.Input)))
	require.Equal(t, hostile, detail.Resolutions[0].Actor)
}

func TestARefusedResolutionSaysWhatToDo(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"e": "1"})
	require.Contains(t, o.fails(resolving("missing", "--as", "not-applied")...), `"missing"`)
	o.fails(resolving("e", "--as", "not-applied", "--tenant", "other")...)
	require.Contains(t, o.fails(resolving("e", "--as", "succeeded")...), "pass it as --result")
	require.Contains(t, o.fails("effects", "list", "--schema", "absent"), "migrate up --schema absent")

	o.ok(resolving("e", "--as", "NOT_APPLIED")...)
	require.Equal(t, 2, o.Effect("e", engine.EffectUnknown).Attempts)
	require.Contains(t, o.fails(resolving("e", "--as", "not-applied")...), "pass --attempt 2")
	require.Contains(t, o.fails(resolving("e", "--as", "not-applied", "--attempt", "1")...), "the last attempt is 2")

	resolved := decode[engine.EffectInfo](t, o.ok(resolving("e", "--as", "dead-letter", "--attempt", "2", "--json")...))
	require.Equal(t, engine.EffectDeadLetter, resolved.Status)
	require.Contains(t, o.fails(resolving("e", "--as", "succeeded", "--attempt", "2", "--result", "1")...), "flagged")
	require.Contains(t, o.ok("effects", "list", "--flagged"), "dead_letter (flagged)")
}

func TestAResultComesInlineFromAFileOrOnStandardInput(t *testing.T) {
	t.Parallel()
	o := withUnknown(t, "no answer", map[string]string{"inline": "1", "file": "1", "stdin": "1"})
	o.stdin = "\uFEFF[\r\n  9007199254740993\r\n]\r\n"
	file := filepath.Join(t.TempDir(), "result.json")
	require.NoError(t, os.WriteFile(file, []byte(o.stdin), 0o600))
	for id, result := range map[string]string{"inline": o.stdin, "file": "@" + file, "stdin": "-"} {
		o.ok(resolving(id, "--as", "succeeded", "--result", result)...)
		require.Equal(t, "[9007199254740993]", string(o.Effect(id, engine.EffectSucceeded).Output))
	}
}

func TestUsageMistakesExitWith2BeforeConnecting(t *testing.T) {
	t.Parallel()
	const url = "postgres://app:hunter@127.0.0.1/db"
	for _, args := range [][]string{
		{},
		{url},
		{"app:hunter!@127.0.0.1/db"},
		{"effects"},
		{"effects", "lst"},
		{"effects", "list", "extra"},
		{"effects", "list", "--status", "lost"},
		{"effects", "list", "--status", ""},
		{"effects", "list", "--limit", "0"},
		{"effects", "list", "--schema", url},
		{"effects", "list", "--tenant", ""},
		{"effects", "enqueue", "charge"},
		{"effects", "enqueue", "--input", "1"},
		{"effects", "enqueue", "charge", "--input", "{"},
		{"effects", "enqueue", "charge", "--input", "1", "--id", ""},
		{"effects", "enqueue", "charge", "--input", "1", "--queue", ""},
		{"effects", "enqueue", "charge", "--input", "1", "--priority", "5"},
		{"effects", "enqueue", "charge", "--input", "1", "--start-at", "2030-01-31 09:00"},
		{"effects", "enqueue", "charge", "--input", "1", "--header", "name"},
		{"effects", "retry"},
		{"effects", "retry", "--status", "dead-letter"},
		{"effects", "retry", "--flagged=false", "--yes"},
		{"runs", "cancel", "--yes"},
		{"runs", "cancel", "--workflow", "", "--yes"},
		{"runs", "cancel", "--id-prefix", "", "--yes"},
		{"runs", "cancel", "--since", "", "--yes"},
		{"runs", "cancel", "r", "--dry-run"},
		{"runs", "cancel", "r", "--status", "blocked"},
		{"runs", "cancel", "--status", "blocked", "--yes", "--wait"},
		{"runs", "list", "--since", "01/02/2030"},
		{"runs", "list", "--since", "1h", "--until", "2h"},
		{"runs", "list", "--limit", "1", "--all"},
		{"runs", "show", "r", "--timeout", "5"},
		{"runs", "start", "order", "--input", "1", "--run-timeout", "soon"},
		{"runs", "signal", "r", "--value", "1"},
		{"runs", "signal", "r", "s", "--value", "1", "--key", ""},
		{"events", "emit", "e", "k"},
		{"events", "list", "--after", "k"},
		{"plans", "resume", "p"},
		{"plans", "stop", "p"},
		{"plans", "resolve", "p", "--as", "not-applied", "--evidence", "e", "--note", "n"},
		{"doctor", "--backlog-age", "long"},
		{"completion", "csh"},
		{"effects", "cancel", "a", "b"},
		{"effects", "compensate", "e", "--actor", " "},
		{"reconcile"},
		{"reconcile", "run", "--all-tenants", "--tenant", "default"},
		{"effects", "show"},
		{"effects", "show", ""},
		{"effects", "resolve", "e", "--as", "not-applied"},
		resolving("e"),
		resolving("e", "--as", "fine"),
		resolving("e", "--as", "not-applied", "--note", " "),
		resolving("e", "--as", "not-applied", "--attempt", "0"),
		resolving("e", "--as", "not-applied", "--result", "1"),
		resolving("e", "--as", "not-applied", "--reference", "ch_1"),
		resolving("e", "--as", "succeeded", "--result", ""),
		resolving("e", "--as", "succeeded", "--result", "ch_1"),
		resolving("e", "--as", "succeeded", "--result", "@"+filepath.Join(t.TempDir(), "absent")),
	} {
		var stdout, stderr strings.Builder
		require.Equal(t, 2, Run(t.Context(), append(args, "--database-url="), strings.NewReader(""), &stdout, &stderr), args)
		require.Empty(t, stdout.String())
		require.Contains(t, stderr.String(), "--help")
		require.NotContains(t, stderr.String(), "hunter")
	}
}

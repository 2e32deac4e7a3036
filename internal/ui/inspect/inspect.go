// Package inspect answers an operator's questions, for the command line and the
// console alike: what a run is waiting for and what it has done, all that is known
// of an effect, a plan or an event, and what needs a person. It changes nothing.
//
// Every function takes an engine, which need not be started, and keeps to its
// tenant. What they return holds users' text as it is: escape it for its medium.
package inspect

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store"
)

// Kind says what an id is the id of.
type Kind string

// The kinds of work that have ids.
const (
	KindRun    Kind = "run"
	KindEffect Kind = "effect"
	KindPlan   Kind = "plan"
)

// Ref points to a run, an effect or a plan, as a link would.
type Ref struct {
	Kind   Kind   `json:"kind"`
	Tenant string `json:"tenant"`
	ID     string `json:"id"`
	Name   string `json:"name"` // of its workflow, effect or plan
	Status string `json:"status"`
}

// Command returns the command line that applies a verb to it, ready to paste.
func (r Ref) Command(verb string, more ...string) string {
	id := ShellWord(r.ID)
	verb += TenantFlag(r.Tenant)
	if strings.HasPrefix(r.ID, "-") { // it would be read as a flag
		flags := len(more)
		for i, word := range more {
			if strings.HasPrefix(word, "--") {
				flags = min(flags, i)
			}
		}
		return strings.Join(slices.Concat([]string{"towpath", string(r.Kind) + "s", verb}, more[flags:], []string{"--", id}, more[:flags]), " ")
	}
	return strings.Join(append([]string{"towpath", string(r.Kind) + "s", verb, id}, more...), " ")
}

// TenantFlag is what a command line needs, with a space before it, to apply to a tenant.
func TenantFlag(tenant string) string {
	if tenant == store.DefaultTenant {
		return ""
	}
	return " --tenant " + ShellWord(tenant)
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+$`)

// ShellWord quotes text, if it needs that, as one word for a POSIX shell.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func reader(e *engine.Engine) pg.Querier { return store.Of(e).DB.Reader() }

// collect scans each row of a result into the fields that into names. It never returns nil for an empty result.
func collect[T any](ctx context.Context, q pg.Querier, statement string, args []any, into func(*T) []any) ([]T, error) {
	all := []T{}
	err := q.Query(ctx, statement, args, func(row pg.Row) error {
		var v T
		err := row.Scan(into(&v)...)
		all = append(all, v)
		return err
	})
	return all, err
}

// StatusOf returns the status of a run, an effect or a plan, and how often operators have retried it.
func StatusOf(ctx context.Context, e *engine.Engine, kind Kind, id string) (status string, retries int, err error) {
	err = readRow(ctx, e, kind, id, `coalesce(status, 'succeeded'),
		(SELECT count(*) FROM towpath.action a WHERE a.`+string(kind)+`_pk = `+string(kind)+`.pk AND a.action = 'retry')`, &status, &retries)
	return status, retries, err
}

// readRow reads some columns of a run, an effect or a plan.
func readRow(ctx context.Context, e *engine.Engine, kind Kind, id, columns string, dest ...any) error {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return err
	}
	found, err := pg.One(ctx, store.Of(e).DB, `SELECT `+columns+` FROM towpath.`+string(kind)+` WHERE tenant = $1 AND id = $2`, []any{tenant, id}, dest...)
	if err == nil && !found {
		err = fault.New(fault.NotFound, "%s %q not found in tenant %q", kind, id, tenant)
	}
	return err
}

// CursorAfter returns the cursor with which a list goes on after the row that has an id.
func CursorAfter(ctx context.Context, e *engine.Engine, kind Kind, id string) (string, error) {
	return cursor(ctx, e, string(kind)+" "+strconv.Quote(id), `SELECT pk FROM towpath.`+string(kind)+` WHERE tenant = $1 AND id = $2`, id)
}

// CursorAfterEvent is CursorAfter for an event.
func CursorAfterEvent(ctx context.Context, e *engine.Engine, name, key string) (string, error) {
	return cursor(ctx, e, "event "+strconv.Quote(name+"["+key+"]"), `SELECT pk FROM towpath.event WHERE tenant = $1 AND name = $2 AND key = $3`, name, key)
}

func cursor(ctx context.Context, e *engine.Engine, what, statement string, args ...any) (string, error) {
	tenant, err := store.Enter(ctx, e, nil)
	if err != nil {
		return "", err
	}
	var pk int64
	found, err := pg.One(ctx, reader(e), statement, append([]any{tenant}, args...), &pk)
	if err == nil && !found {
		err = fault.New(fault.NotFound, "%s not found in tenant %q, so the list cannot go on after it", what, tenant)
	}
	return strconv.FormatInt(pk, 10), err
}

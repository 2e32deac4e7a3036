package bounds_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/ui/cli"
)

func (d *desk) sql(statement string, args ...any) error {
	return errOf(d.Pool.Exec(d.Ctx, d.SQL(statement), args...))
}

// routesBySQL takes the SQL that makes a payload of $2, and what to pass as that.
func (d *desk) routesBySQL(expression string, arg func(raw) any) map[string]route {
	via := func(through func(func(string) error) (raw, error), call string) route {
		return func(doc raw) (raw, error) {
			return through(func(id string) error { return d.sql(`SELECT towpath.`+call+`, `+expression+`)`, id, arg(doc)) })
		}
	}
	return map[string]route{
		"start_workflow": via(d.started, `start_workflow('echo', $1`), "enqueue_effect": via(d.enqueued, `enqueue_effect('echo', $1`),
		"send_signal": via(d.mailed, `send_signal($1, 'mail'`), "emit_event": via(d.emitted, `emit_event('news', $1`),
	}
}

func (d *desk) command(stdin io.Reader, args ...string) error {
	var stderr strings.Builder
	if cli.Run(d.Ctx, append([]string{"--database-url", pgtest.URL(), "--schema", d.Schema}, args...), stdin, io.Discard, &stderr) != 0 {
		return errors.New(stderr.String())
	}
	return nil
}

// A source gives a command its payload: the flag's value, and standard input.
type source func(doc raw) (string, io.Reader)

func byArgument(doc raw) (string, io.Reader) { return string(doc), nil }
func byStdin(doc raw) (string, io.Reader)    { return "-", bytes.NewReader(doc) }

func (d *desk) byFile(doc raw) (string, io.Reader) {
	path := filepath.Join(d.T.TempDir(), "payload.json")
	require.NoError(d.T, os.WriteFile(path, doc, 0o600))
	return "@" + path, nil
}

func (d *desk) routesByCommand(how string, from source) map[string]route {
	routes := map[string]route{}
	for line, through := range map[string]func(func(string) error) (raw, error){
		"runs start echo --id ID --input": d.started, "effects enqueue echo --id ID --input": d.enqueued,
		"runs signal ID mail --actor ops --value": d.mailed, "events emit news ID --value": d.emitted,
		"effects resolve ID --as succeeded --actor ops --evidence ticket --note looked --result":        d.resolved,
		"schedules set ID --workflow echo --every 52w --actor ops --input":                              d.scheduled,
		"plans resolve ID --step 0 --as succeeded --actor ops --evidence ticket --note looked --result": d.planResolved,
	} {
		routes[strings.Join(strings.Fields(line)[:2], " ")+" by "+how] = func(doc raw) (raw, error) {
			return through(func(id string) error {
				value, stdin := from(doc)
				return d.command(stdin, append(strings.Fields(strings.Replace(line, "ID", id, 1)), value)...)
			})
		}
	}
	return routes
}

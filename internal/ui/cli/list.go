package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/inspect"
)

// A table is for a person, so it has an end. JSON is for a script, which must not take a part for the whole.
const defaultRows = 100

// pageFlags say which part of a list to print.
type pageFlags struct {
	limit int
	all   bool
	after string
}

func addPageFlags(cmd *cobra.Command, what string) *pageFlags {
	var f pageFlags
	cmd.Flags().IntVar(&f.limit, "limit", 0, fmt.Sprintf("at most this many (default %d, or all with --json)", defaultRows))
	cmd.Flags().BoolVar(&f.all, "all", false, "all of them")
	cmd.Flags().StringVar(&f.after, "after", "", "go on after the row with this "+what)
	cmd.MarkFlagsMutuallyExclusive("limit", "all")
	return &f
}

func (f *pageFlags) check(cmd *cobra.Command) error {
	if cmd.Flags().Changed("limit") && f.limit < 1 {
		return fmt.Errorf("--limit is %d: use 1 or more, or --all", f.limit)
	}
	return checkNameFlags(cmd, "after")
}

// listView is how a list's rows are fetched and shown.
type listView[Row any] struct {
	plural string
	head   []string
	cells  func(Row) []string
	fetch  func(size int, cursor string) ([]Row, string, error)
	// goOn returns the flags that list what follows a row.
	goOn func(last Row) string
}

func (v listView[Row]) print(g *globals, cmd *cobra.Command, f *pageFlags, from string) error {
	limit, cutUnasked := f.limit, f.limit == 0 && !f.all && !g.json
	if cutUnasked {
		limit = defaultRows
	}
	var more bool
	rows := paged(limit, func(size int, cursor string) ([]Row, string, error) {
		page, next, err := v.fetch(size, cmp.Or(cursor, from))
		more = next != ""
		return page, next, err
	})
	if g.json {
		return writeJSONArray(cmd.OutOrStdout(), rows)
	}
	t, n := newTable(cmd.OutOrStdout()), 0
	var last Row
	for row, err := range rows {
		if err != nil {
			return err
		}
		// Columns are aligned a page at a time, so that a list of any length takes little memory.
		if n%pageSize == 0 {
			if err := t.flush(); err != nil {
				return err
			}
			t.row(v.head...)
		}
		t.row(v.cells(row)...)
		last, n = row, n+1
	}
	if n == 0 {
		t.line(fmt.Sprintf("No %s found in tenant %q.", v.plural, g.tenant))
	}
	if more && cutUnasked {
		t.line(fmt.Sprintf("These are the newest %d. For more, add --all, or %s", n, v.goOn(last)))
	}
	return t.flush()
}

// newListCommand returns the kind's list command.
func (k kind[Info]) newListCommand(g *globals, example string, head []string, cells func(Info) []string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List " + k.noun() + "s, newest first and without their payloads",
		Example: "  towpath " + k.noun() + "s list " + example,
		Args:    cobra.NoArgs,
	}
	filters, page := k.addFilterFlags(g, cmd), addPageFlags(cmd, "id")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, _, err := filters()
		if err := errors.Join(err, page.check(cmd)); err != nil {
			return err
		}
		return g.withEngine(cmd, func(ctx context.Context, e *engine.Engine) (err error) {
			var from string
			if page.after != "" {
				if from, err = inspect.CursorAfter(ctx, e, k.of, page.after); err != nil {
					return err
				}
			}
			return listView[Info]{
				plural: k.noun() + "s", head: head, cells: cells,
				fetch: func(size int, cursor string) ([]Info, string, error) { return k.list(ctx, e, s, size, cursor) },
				goOn:  func(last Info) string { return "--after " + inspect.ShellWord(k.sketch(last).id) },
			}.print(g, cmd, page, from)
		})
	}
	return cmd
}

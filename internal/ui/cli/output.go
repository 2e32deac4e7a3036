package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

// table prints aligned text. All that goes through it is made safe for a terminal.
type table struct {
	out   *bufio.Writer // keeps its first error for flush
	cells *tabwriter.Writer
}

func newTable(w io.Writer) table {
	out := bufio.NewWriter(w)
	return table{out: out, cells: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t table) row(cells ...string) {
	shown := pg.Pluck(cells, func(cell string) string { return cmp.Or(cmdline.Text(cell), "-") })
	_, _ = io.WriteString(t.cells, strings.Join(shown, "\t")+"\n")
}

// field is a labelled row, which is left out if it has no value.
func (t table) field(label, value string) {
	if value != "" {
		t.row(label, value)
	}
}

// section begins a part with a title, and columns of its own.
func (t table) section(title string) {
	_ = t.cells.Flush()
	_, _ = t.out.WriteString("\n" + title + "\n")
}

// payload is a section that holds stored JSON as it is, if there is any.
func (t table) payload(title string, data json.RawMessage) {
	if len(data) > 0 {
		t.section(title)
		_, _ = t.out.WriteString(cmdline.JSON(data) + "\n")
	}
}

// line is text that stands outside the columns.
func (t table) line(text string) {
	_ = t.cells.Flush()
	_, _ = t.out.WriteString(cmdline.Text(text) + "\n")
}

func (t table) headers(h engine.Headers) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		t.field("Header", name+": "+h[name])
	}
}

func (t table) labels(l engine.Labels) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		t.field("Label", name+"="+l[name])
	}
}

func (t table) flush() error { return cmp.Or(t.cells.Flush(), t.out.Flush()) }

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// spanText is a length of time, to about three digits.
func spanText(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%dd%dh", d/(24*time.Hour), d/time.Hour%24)
	case d >= time.Minute:
		return d.Round(time.Second).String()
	}
	return max(d, 0).Round(time.Millisecond).String()
}

// brief cuts text to fit a table's last column.
func brief(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// say prints v with --json, and otherwise a line of text.
func say[T any](g *globals, w io.Writer, v T, format string, args ...any) error {
	if g.json {
		return writeJSON(w, v)
	}
	_, err := fmt.Fprintln(w, cmdline.Text(fmt.Sprintf(format, args...)))
	return err
}

func errorText(err *engine.Error) string {
	if err == nil {
		return ""
	}
	return err.Message
}

// jsonLine encodes v on one line. Payloads are never decoded, so their numbers stay exact.
func jsonLine[T any](v T) (string, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return cmdline.JSON(bytes.TrimSpace(buf.Bytes())), err
}

func writeJSON[T any](w io.Writer, v T) error {
	line, err := jsonLine(v)
	if err == nil {
		_, err = fmt.Fprintln(w, line)
	}
	return err
}

// writeJSONArray prints rows as they come, one to a line. After an error the
// array is left open, so that no reader takes a part for the whole.
func writeJSONArray[T any](w io.Writer, rows iter.Seq2[T, error]) error {
	out := bufio.NewWriter(w)
	before, end := "[\n", "[]\n"
	for row, err := range rows {
		if err != nil {
			return err
		}
		line, err := jsonLine(row)
		if err == nil {
			_, err = out.WriteString(before + line)
		}
		if err != nil {
			return err
		}
		before, end = ",\n", "\n]\n"
	}
	_, _ = out.WriteString(end)
	return out.Flush()
}

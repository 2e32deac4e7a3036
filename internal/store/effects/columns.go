package effects

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/store/limits"
)

// column is where one field of a State is stored. The statements that load and save an
// effect are put together from stateColumns, so a new field needs only its line there.
type column struct {
	argument

	read   string           // an expression over the row e
	write  string           // an expression over the argument f
	target func(*State) any // for Scan
}

var stateColumns = []column{
	text("status", func(s *State) *Status { return &s.Status }).readAs("coalesce(e.status, 'succeeded')"), // see 51_markers.sql
	policyColumn,
	jsonText("output", func(s *State) *string { return &s.Output }),
	jsonText("error", func(s *State) *string { return &s.Error }),
	freeText("note", func(s *State) *string { return &s.Note }).readAs("coalesce(towpath.effect_note(e.note, e.input IS NULL), '')"),
	freeText("reference", func(s *State) *string { return &s.Reference }),
	freeText("action_id", func(s *State) *string { return &s.ActionID }),
	hexText("approved_digest", func(s *State) *string { return &s.ApprovedDigest }),
	plain("attempt", "integer", func(s *State) *int { return &s.Attempt }),
	plain("revived_after", "integer", func(s *State) *int { return &s.RevivedAfter }).orZero(),
	plain("doubt_from", "integer", func(s *State) *int { return &s.DoubtFrom }).orZero(),
	text("early_word", func(s *State) *Outcome { return &s.EarlyEvidence }),
	text("owner", func(s *State) *string { return &s.Owner }),
	plain("break_pk", "bigint", func(s *State) *int64 { return &s.BreakSeen }).orZero(),
	plain("token", "bigint", func(s *State) *int64 { return &s.Token }).orZero(),
	text("turn", func(s *State) *limits.Turn { return &s.Turn }),
	plain("given_up", "boolean", func(s *State) *bool { return &s.GivenUp }),
	plain("acted_on", "boolean", func(s *State) *bool { return &s.ActedOn }),
	plain("unreadable", "boolean", func(s *State) *bool { return &s.Unreadable }),
	plain("flagged", "boolean", func(s *State) *bool { return &s.Flagged }),
	plain("acknowledged", "boolean", func(s *State) *bool { return &s.Acknowledged }),
	moment("due_at", func(s *State) *time.Time { return &s.DueAt }),
	moment("first_sent_at", func(s *State) *time.Time { return &s.FirstSentAt }),
	moment("revived_at", func(s *State) *time.Time { return &s.RevivedAt }),
	moment("deadline", func(s *State) *time.Time { return &s.Deadline }),
	moment("reported_at", func(s *State) *time.Time { return &s.ReportedAt }),
	moment("stray_until", func(s *State) *time.Time { return &s.StrayUntil }),
	moment("unknown_since", func(s *State) *time.Time { return &s.UnknownSince }),
	moment("finished_at", func(s *State) *time.Time { return &s.FinishedAt }),
}

func (c column) readAs(expression string) column {
	c.read = expression
	return c
}

// orZero is for a number that a marker may leave NULL.
func (c column) orZero() column { return c.readAs("coalesce(" + c.read + ", 0)") }

// plain is a column that is never saved as NULL.
func plain[T any](name, sqlType string, field func(*State) *T) column {
	return column{
		argument: newArgument(name, sqlType, func(c *change) T { return *field(&c.next) }),
		read:     "e." + name, write: "f." + name,
		target: func(s *State) any { return field(s) },
	}
}

// text is a column that is NULL for the empty string.
func text[T ~string](name string, field func(*State) *T) column {
	return column{
		argument: newArgument(name, "text", func(c *change) string { return string(*field(&c.next)) }),
		read:     "coalesce(e." + name + ", '')", write: "nullif(f." + name + ", '')",
		target: func(s *State) any { return field(s) },
	}
}

// freeText is text from outside, which must be cleaned for Postgres.
func freeText(name string, field func(*State) *string) column {
	c := text(name, field)
	c.argument = newArgument(name, "text", func(c *change) string { return fault.Text(*field(&c.next)) })
	return c
}

func jsonText(name string, field func(*State) *string) column {
	c := text(name, field)
	c.read, c.write = "coalesce(e."+name+"::text, '')", c.write+"::json"
	return c
}

func hexText(name string, field func(*State) *string) column {
	c := text(name, field)
	c.read, c.write = "coalesce(encode(e."+name+", 'hex'), '')", "decode("+c.write+", 'hex')"
	return c
}

// moment is a column that is NULL for the zero time.
func moment(name string, field func(*State) *time.Time) column {
	return column{
		argument: timeArgument(name, func(c *change) *time.Time { return field(&c.next) }),
		read:     "e." + name, write: "f." + name,
		target: func(s *State) any { return pg.Time(field(s)) },
	}
}

var policyColumn = column{
	argument: newArgument("policy", "text", func(c *change) string {
		data, _ := json.Marshal(c.next.Policy) //nolint:errchkjson // Policy.Check refuses the floats that JSON cannot hold
		return string(data)
	}),
	read: "e.policy::text", write: "f.policy::json",
	target: func(s *State) any { return (*policyScanner)(&s.Policy) },
}

// policyScanner reads a Policy through database/sql as well as through pgx.
type policyScanner Policy

func (p *policyScanner) Scan(src any) error {
	if data, ok := src.(string); ok {
		return json.Unmarshal([]byte(data), (*Policy)(p))
	}
	return nil
}

// argument is one array that the save is given, with an element for each change.
type argument struct {
	name, sqlType string
	values        func([]change) any
}

func newArgument[T any](name, sqlType string, value func(*change) T) argument {
	return argument{name, sqlType, func(all []change) any {
		values := make([]T, len(all))
		for i := range all {
			values[i] = value(&all[i])
		}
		return values
	}}
}

// timeArgument gives NULL for nil, and for the zero time.
func timeArgument(name string, value func(*change) *time.Time) argument {
	return newArgument(name, "timestamptz", func(c *change) *time.Time {
		if t := value(c); t != nil && !t.IsZero() {
			return t
		}
		return nil
	})
}

// join makes a list for a statement.
func join[T any](items []T, sql func(T) string) string {
	return strings.Join(pg.Pluck(items, sql), ", ")
}

// Package losses describes what a break means for one call. The rules are in 41_losses.sql.
package losses

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/towpath-dev/towpath/internal/retry"
)

// Loss is what the breaks since a call was last looked at mean for its next attempt. The zero value is nothing.
type Loss struct {
	Break int64 `json:"break"` // the latest

	// From and Until are set if the call could have been sent in that time, of which nobody has a full record.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Ask says that it may be lost work that has been started again.
	Ask bool `json:"ask"`

	Recalled Recalled `json:"recalled"`
}

// Recalled is an attempt that the database lost, as its worker remembers it. With no Worker there is none.
type Recalled struct {
	Break     int64     `json:"break"`
	Worker    string    `json:"worker"`
	StartedAt time.Time `json:"started_at"`
	Deadline  time.Time `json:"deadline"`
	Outcome   string    `json:"outcome"` // as in the attempt table; empty while it is under way
	Output    string    `json:"output"`
	Error     string    `json:"error"`
	Reference string    `json:"reference"`
	SameInput bool      `json:"same_input"`
}

// Scan reads a Loss through database/sql as well as through pgx.
func (l *Loss) Scan(src any) error {
	if data, ok := src.(string); ok {
		return json.Unmarshal([]byte(data), l)
	}
	return nil
}

// InDoubt reports whether the call could have been sent with no worker to remember it.
func (l Loss) InDoubt() bool { return !l.Until.IsZero() }

// LandsBy returns when the lost attempt must have ended. A worker that nobody has heard from may have begun one as the lost time ended.
func (l Loss) LandsBy(timeout time.Duration) time.Time {
	switch r := l.Recalled; {
	case l.InDoubt():
		return slices.MaxFunc([]time.Time{r.Deadline, l.Until.Add(timeout)}, time.Time.Compare)
	case r.Outcome != "":
		return r.StartedAt // it has reported back, so it can send no more
	default:
		return r.Deadline
	}
}

// Verdict returns the outcome that stands in for the call's next attempt. If found is false, the call may be sent.
func (l Loss) Verdict() (class retry.Class, found bool) {
	switch r := l.Recalled; {
	case r.Outcome == "succeeded" && r.SameInput && r.Output != "":
		return retry.Succeeded, true
	case r.Outcome == "succeeded":
		return retry.Unknown, true // not even a RepeatSafe call can mend that
	case l.InDoubt(), r.Worker != "" && (r.Outcome == "" || r.Outcome == "unknown"):
		return retry.Doubtful, true
	case r.Outcome == "failed" && r.SameInput:
		return retry.Permanent, true
	}
	return 0, false
}

// Why explains a verdict of "unknown" to an operator.
func (l Loss) Why() string {
	const lost = "the database lost commits in a failover or a restore, and "
	switch r := l.Recalled; {
	case r.Outcome == "succeeded" && !r.SameInput:
		return fmt.Sprintf(lost+"worker %s remembers that a call with another input went through under this key", r.Worker)
	case r.Outcome == "succeeded":
		return fmt.Sprintf(lost+"worker %s remembers that the call went through, but not its result, which was large", r.Worker)
	case r.Worker != "" && !l.InDoubt():
		return fmt.Sprintf(lost+"worker %s remembers an attempt at %s whose outcome it does not know", r.Worker, r.StartedAt.UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf(lost+"the call could have been sent between %s and %s: see `towpath recover`",
		l.From.UTC().Format(time.RFC3339), l.Until.UTC().Format(time.RFC3339))
}

// Suspect returns the loss of a call that its provider already knows of, as far as a Check can tell.
func (l Loss) Suspect(now time.Time) Loss {
	l.From, l.Until = now.Add(-24*time.Hour), now
	return l
}

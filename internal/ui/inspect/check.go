package inspect

import (
	"context"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Check is the last time that a provider was asked about an unknown call.
type Check struct {
	AskedAt time.Time `json:"asked_at"`
	// Answer says why that settled nothing. It is empty until there is one.
	Answer string `json:"answer,omitempty"`
}

// LastCheck returns the zero Check unless the effect or the plan is unknown, and has been asked about since it became so.
func LastCheck(ctx context.Context, e *engine.Engine, kind Kind, id string) (c Check, err error) {
	asked := `status = 'unknown' AND checked_at >= ` + kind.unknownSince()
	err = readRow(ctx, e, kind, id, `CASE WHEN `+asked+` THEN checked_at END, coalesce(CASE WHEN `+asked+` THEN check_answer END, '')`, pg.Time(&c.AskedAt), &c.Answer)
	return c, err
}

func (k Kind) unknownSince() string {
	if k == KindPlan {
		return `coalesce(unknown_at, created_at)`
	}
	return `unknown_since`
}

// String is for a person.
func (c Check) String() string {
	switch {
	case c.AskedAt.IsZero():
		return ""
	case c.Answer == "":
		return c.AskedAt.UTC().Format(time.RFC3339) + ", with no answer on record"
	}
	return c.AskedAt.UTC().Format(time.RFC3339) + ": " + c.Answer
}

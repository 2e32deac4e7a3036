package replay

import (
	"time"

	"github.com/towpath-dev/towpath/internal/payload"
)

// Act makes a durable call out of a command that takes effect at once, such as a Send. Prepare is called only if that is still to do.
func (b *Branch) Act(kind, name string, prepare func() (Command, error)) error {
	b.lock()
	defer b.unlock()
	e, err := b.reachAs(kind, name)
	return b.actOnce(e, err, prepare)
}

// SetState publishes a value under a name.
func (b *Branch) SetState(name string, encode func() ([]byte, error)) error {
	b.lock()
	defer b.unlock()
	e, err := b.reach(KindState, name)
	if err == nil && len(b.a.failures) > 0 {
		b.a.afterFailure = append(b.a.afterFailure, e)
	}
	if err == nil && e.Status == Completed && e.Choice == Unpublished {
		if value, err := encode(); err == nil {
			row := e.next(Completed)
			row.Choice = 0
			b.commit(e, Write{Row: row, Command: SetState{Name: name, Value: value, IfUnset: true}})
		}
	}
	return b.actOnce(e, err, func() (Command, error) {
		value, err := encode()
		return SetState{Name: name, Value: value}, err
	})
}

func (b *Branch) actOnce(e *entry, unreached error, prepare func() (Command, error)) error {
	if unreached != nil {
		return unreached
	}
	if !e.Done() {
		c, err := prepare()
		row := e.next(Completed)
		row.Origin = ""
		send, isSend := c.(Send)
		if isSend && err == nil {
			row.Digest = []byte(payload.Hash(send.RunID, string(send.Payload)))
		}
		if row.Digest == nil || !isSend || !b.reuseSend(e, row, send) {
			b.act(e, row, c, err)
		}
	}
	return b.failure(e)
}

// Now returns the database's time when the call was first reached, in UTC.
func (b *Branch) Now() time.Time {
	b.lock()
	defer b.unlock()
	e, err := b.reachAs(KindNow, KindNow)
	e = b.note(e, err, func(row *Entry) {
		row.Output, _ = b.a.Host.Now().UTC().Truncate(time.Microsecond).MarshalJSON() // fails only past the year 9999
	})
	if e == nil {
		return b.a.Host.Now().UTC()
	}
	now, _ := outcome[time.Time](b, e) // it is never recorded as failed
	return now
}

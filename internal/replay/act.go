package replay

import "time"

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
		b.a.published = append(b.a.published, e)
	}
	return b.actOnce(e, err, func() (Command, error) {
		value, err := encode()
		return SetState{name, value}, err
	})
}

func (b *Branch) actOnce(e *entry, unreached error, prepare func() (Command, error)) error {
	if unreached != nil {
		return unreached
	}
	if !e.Done() {
		c, err := prepare()
		b.act(e, e.next(Completed), c, err)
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

package replay

import (
	"errors"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Batch says when to stop collecting. A zero field sets no bound.
type Batch struct {
	Quiet, Within time.Duration
	Max           int
}

// Collect receives the case of a mailbox once, and then again until the batch is over. Its deadlines are counted from
// when the messages were sent, so the batches are the same however late a worker comes.
func (b *Branch) Collect(c Case, batch Batch) error {
	if err := b.Receive(c, nil); err != nil {
		return err
	}
	first, last := b.receivedAt, b.receivedAt
	for n := 1; n != batch.Max; n++ {
		cases := []Case{c}
		if batch.Quiet > 0 {
			cases = append(cases, At(last.Add(batch.Quiet)))
		}
		if batch.Within > 0 {
			cases = append(cases, At(first.Add(batch.Within)))
		}
		_, err := b.awaitAny(b.reachAs, c.mailbox.Kind, c.mailbox.Label(), cases, fault.New(fault.Timeout, "the batch of %s is complete", c.label))
		if errors.Is(err, fault.Timeout) {
			b.lastErr = nil // it is no failure, for a retry to reopen
			return nil
		}
		if err != nil {
			return err
		}
		last = later(last, b.receivedAt)
	}
	return nil
}

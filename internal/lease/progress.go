package lease

import (
	"sync"
	"time"
)

// Progress is the last row that a claim's holder knows to be committed. A database that has lost commits can
// still show the claim, so each write also checks for this row. If it is there, so is all that came before it.
type Progress struct {
	mu  sync.Mutex
	seq int64
	at  time.Time
}

// Note is told of a row, and of the database's time while that row's writer held the lock. So the latest time is the last commit.
func (p *Progress) Note(seq int64, at time.Time) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !at.Before(p.at) {
		p.seq, p.at = seq, at
	}
}

// Last returns the row, and a time by which it had been recorded. With no row, both are zero.
func (p *Progress) Last() (seq int64, at time.Time) {
	if p == nil {
		return 0, at
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seq, p.at
}

package runs

import (
	"sync"
	"sync/atomic"
)

// waiters hands a run's outcome to those in this process who await it, which spares them reading it back.
type waiters struct {
	tickets atomic.Int64

	mu    sync.Mutex
	byRun map[Key]map[int64]*atomic.Pointer[Outcome] // by ticket
}

func (w *waiters) add(key Key) (told *atomic.Pointer[Outcome], remove func()) {
	told, ticket := new(atomic.Pointer[Outcome]), w.tickets.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[Key]map[int64]*atomic.Pointer[Outcome]{}
	}
	if w.byRun[key] == nil {
		w.byRun[key] = map[int64]*atomic.Pointer[Outcome]{}
	}
	w.byRun[key][ticket] = told
	return told, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byRun[key], ticket)
		if len(w.byRun[key]) == 0 {
			delete(w.byRun, key)
		}
	}
}

// present is called before runs are finished, and returns what to call for each once that has committed.
// Whoever comes later is not told: by then the run may have ended, and been retried.
func (w *waiters) present() (tell func(Key, Outcome)) {
	last := w.tickets.Load()
	return func(key Key, o Outcome) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for ticket, told := range w.byRun[key] {
			if ticket <= last {
				told.Store(&o)
			}
		}
	}
}

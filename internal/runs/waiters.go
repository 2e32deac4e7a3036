package runs

import (
	"sync"
	"sync/atomic"
)

// waiters hands a run's outcome to those in this process who await it, which spares them reading it back.
type waiters struct {
	mu    sync.Mutex
	byRun map[Key]map[*atomic.Pointer[Outcome]]struct{}
}

func (w *waiters) add(key Key) (told *atomic.Pointer[Outcome], remove func()) {
	told = new(atomic.Pointer[Outcome])
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[Key]map[*atomic.Pointer[Outcome]]struct{}{}
	}
	if w.byRun[key] == nil {
		w.byRun[key] = map[*atomic.Pointer[Outcome]]struct{}{}
	}
	w.byRun[key][told] = struct{}{}
	return told, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byRun[key], told); len(w.byRun[key]) == 0 {
			delete(w.byRun, key)
		}
	}
}

// tell is for an outcome that has committed.
func (w *waiters) tell(key Key, o Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for told := range w.byRun[key] {
		told.Store(&o)
	}
}

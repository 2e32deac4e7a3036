package replay

// A run under a limit keeps its slot while it waits for a child. If the child needs that very slot, neither
// can ever go on. The host reports such a child as starved. Its run is blocked only if the workflow
// function depends on it, and so not if it is in a Select with a timer, or is never awaited.

// starvation says why a thread can never go on, or is empty.
func (t *thread) starvation() string {
	if t.asked || t.waiter == nil || t.waiter.starvation == nil {
		return ""
	}
	t.asked = true // branches that share variables can wait for each other
	defer func() { t.asked = false }()
	return t.waiter.starvation()
}

func (f *Future) starvation() string {
	if f.thread != nil {
		return f.thread.starvation()
	}
	return f.starved
}

// A Select is starved if all of its cases are.
func (t *wait) starvation() (why string) {
	for _, c := range t.cases {
		if c.future == nil {
			return ""
		}
		why = c.future.starvation()
		if why == "" {
			return ""
		}
	}
	return why
}

// A Map is starved if any of its items is.
func (m *mapping) starvation() string {
	for item := range m.inFlight {
		if why := item.thread.starvation(); why != "" {
			return why
		}
	}
	return ""
}

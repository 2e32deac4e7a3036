package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Fleet stands in for a thousand devices. Some drop the first call, some are
// offline, and some are too old. It keeps its own record, to check the workflow against.
type Fleet struct {
	names   []string
	devices map[string]*device

	mu             sync.Mutex
	busy, mostBusy int
}

type device struct {
	flaky, offline, old bool

	calls   int
	version string
}

func newFleet() *Fleet {
	f := &Fleet{devices: map[string]*device{}}
	for n := 1; n <= 1000; n++ {
		name := fmt.Sprintf("device-%04d", n)
		f.names = append(f.names, name)
		f.devices[name] = &device{flaky: n%40 == 0, offline: n%333 == 0, old: n%450 == 0}
	}
	return f
}

// List returns the devices' names.
func (f *Fleet) List(context.Context) ([]string, error) { return f.names, nil }

// Install puts a version on a device, and returns the version that it then runs.
func (f *Fleet) Install(_ context.Context, name, version string) (string, error) {
	f.mu.Lock()
	f.busy++
	f.mostBusy = max(f.mostBusy, f.busy)
	f.mu.Unlock()
	time.Sleep(30 * time.Millisecond)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.busy--
	d := f.devices[name]
	switch d.calls++; {
	case d.offline, d.flaky && d.calls == 1:
		return "", errors.New("no answer")
	case d.old:
		return "", ErrIncompatible
	}
	d.version = version
	return version, nil
}

package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

// cost is a reading of counters or, after per, what one run used.
type cost struct {
	commits, wal, allocations float64
	ownCPU, otherCPU          float64 // in µs. On a quiet machine with a local server, the other is the database's
}

func (db *database) cost(ctx context.Context) (c cost, err error) {
	// Only a transaction that writes takes an id.
	err = db.observer.QueryRow(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float8,
		(pg_current_wal_insert_lsn() - '0/0')::float8`).Scan(&c.commits, &c.wal)
	if err != nil {
		return c, err
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var usage syscall.Rusage
	err = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	c.allocations, c.ownCPU = float64(memory.Mallocs), float64(usage.Utime.Nano()+usage.Stime.Nano())/1e3
	if busy, known := machineCPU(); known {
		c.otherCPU = float64(busy.Microseconds()) - c.ownCPU
	}
	return c, err
}

func machineCPU() (busy time.Duration, known bool) {
	stat, _ := os.ReadFile("/proc/stat") // only Linux has it
	var user, nice, system, idle, waiting, irq, softIRQ int64
	_, err := fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &irq, &softIRQ)
	return time.Duration(user+nice+system+irq+softIRQ) * 10 * time.Millisecond, err == nil
}

func (c cost) per(runs int, since cost) cost {
	n := float64(runs)
	return cost{
		(c.commits - since.commits) / n, (c.wal - since.wal) / n, (c.allocations - since.allocations) / n,
		(c.ownCPU - since.ownCPU) / n, (c.otherCPU - since.otherCPU) / n,
	}
}

// costOf measures fn, which says how many runs it made, and the work that an engine leaves for just afterwards.
func (db *database) costOf(ctx context.Context, fn func() (runs int, err error)) (cost, error) {
	const aftermath = 400 * time.Millisecond
	time.Sleep(aftermath)
	before, err := db.cost(ctx)
	if err != nil {
		return before, err
	}
	runs, err := fn()
	if err != nil {
		return before, err
	}
	time.Sleep(aftermath)
	after, err := db.cost(ctx)
	return after.per(runs, before), err
}

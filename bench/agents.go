package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

const (
	streamers, chunksASecond, streamFor = 100, 50, 10 * time.Second
	turns, turnBytes                    = 200, 2 << 10
)

// All processes are on one machine, so a time that one has read can be compared in another.
var (
	ticks    = engine.NewStream[time.Time]("ticks")
	speak    = engine.NewEffect[struct{}, struct{}]("speak")
	speaker  = engine.NewWorkflow[struct{}, struct{}]("speaker")
	ramble   = engine.NewEffect[struct{}, time.Time]("ramble", engine.Interruptible)
	rambler  = engine.NewWorkflow[struct{}, time.Time]("rambler")
	stopThat = engine.NewSignal[struct{}]("stop")
	reply    = engine.NewEffect[[]string, string]("reply")
	talker   = engine.NewWorkflow[struct{}, time.Time]("talker")
)

// handleAgents leaves rambler to the benchmark's own process, so that it and its effect are on different workers.
func handleAgents(e *engine.Engine) {
	speaker.Handle(e, func(w *engine.Context, in struct{}) (struct{}, error) { return speak.Call(w, "speak", in) })
	speak.Handle(e, func(ctx context.Context, in struct{}) (_ struct{}, err error) {
		pace := time.NewTicker(time.Second / chunksASecond)
		defer pace.Stop()
		for n := 0; n < int(streamFor.Seconds())*chunksASecond && err == nil; n++ {
			<-pace.C
			err = ticks.Write(ctx, time.Now())
		}
		return in, err
	})
	ramble.Handle(e, func(ctx context.Context, _ struct{}) (time.Time, error) {
		err := ticks.Write(ctx, time.Now())
		<-ctx.Done()
		return time.Now(), err
	})
	reply.Handle(e, func(context.Context, []string) (string, error) {
		var text strings.Builder // which does not compress much
		for text.Len() < turnBytes {
			text.WriteString(rand.Text() + " ")
		}
		return text.String()[:turnBytes], nil
	})
	talker.Handle(e, func(w *engine.Context, _ struct{}) (time.Time, error) {
		var transcript []string
		for range turns {
			said, err := reply.Call(w, "reply", transcript)
			if err != nil {
				return time.Time{}, err
			}
			transcript = append(transcript, said)
		}
		if _, err := stopThat.Receive(w); err != nil {
			return time.Time{}, err
		}
		return engine.Step(w, "now", readClock)
	})
}

func (b *bench) agents(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	var late, commits, stops, stored, wakes samples
	for range b.rounds {
		err := b.withWorkers(ctx, 1, func(client *towpath, _ []*process) error {
			p99, rate, err := stream(ctx, client)
			late, commits = append(late, p99), append(commits, rate)
			return err
		})
		err = errors.Join(err, b.withWorkers(ctx, 1, func(client *towpath, _ []*process) error {
			slowest, err := interrupt(ctx, client)
			stops = append(stops, slowest)
			return err
		}), b.withWorkers(ctx, 1, func(client *towpath, workers []*process) error {
			bytes, wake, err := converse(ctx, client, workers[0])
			stored, wakes = append(stored, bytes/1e6), append(wakes, wake)
			return err
		}))
		if err != nil {
			return err
		}
	}
	b.report.add("From a write to its reader, at p99, as 100 runs each write 50 chunks a second", "ms", late, atMost(50))
	b.report.add("Commits meanwhile", "a second", commits, atMost(200))
	b.report.add("From a stop to its handler on another worker, the slowest of 20", "ms", stops, atMost(100))
	b.report.add("Stored for 200 turns of 2 KB, each passed the whole transcript", "MB", stored, atMost(3))
	b.report.add("From a signal to that run's next step, on a new worker", "ms", wakes, atMost(100))
	return nil
}

// stream has the writers in another process than the readers, each of which is following its run before that begins.
func stream(ctx context.Context, client *towpath) (p99, commitRate float64, err error) {
	before, err := client.db.cost(ctx)
	if err != nil {
		return 0, 0, err
	}
	began := time.Now().Add(time.Second)
	var mu sync.Mutex
	var late samples
	var readers sync.WaitGroup
	errs := make([]error, streamers)
	for i := range errs {
		id := newID()
		if _, errs[i] = speaker.Start(ctx, client.engine, id, struct{}{}, engine.StartAt(began)); errs[i] != nil {
			break
		}
		readers.Go(func() {
			for chunk, err := range ticks.Read(ctx, client.engine, id, 0) {
				took := millis(time.Since(chunk.Value))
				mu.Lock()
				late, errs[i] = append(late, took), err
				mu.Unlock()
			}
		})
	}
	readers.Wait()
	took := time.Since(began)
	after, err := client.db.cost(ctx)
	if want := streamers * chunksASecond * int(streamFor.Seconds()); len(late) != want || took > streamFor*3/2 {
		err = errors.Join(err, fmt.Errorf("%d chunks were read in %s, and not %d in %s", len(late), took, want, streamFor))
	}
	return late.quantile(0.99), (after.commits - before.commits) / took.Seconds(), errors.Join(errors.Join(errs...), err)
}

func interrupt(ctx context.Context, client *towpath) (slowest float64, _ error) {
	rambler.Handle(client.engine, func(w *engine.Context, in struct{}) (stoppedAt time.Time, _ error) {
		answer := engine.Go(w, "answer", func(w *engine.Context) (time.Time, error) { return ramble.Call(w, "ramble", in) })
		if _, err := engine.Select(w, "turn", answer.Case(), stopThat.Case(new(struct{}))); err != nil {
			return stoppedAt, err
		}
		if err := answer.Cancel(w); err != nil {
			return stoppedAt, err
		}
		return answer.Get(w)
	})
	if err := client.engine.Start(ctx); err != nil {
		return 0, err
	}
	for i := range 20 {
		id := newID()
		run, err := rambler.Start(ctx, client.engine, id, struct{}{})
		if err != nil {
			return 0, err
		}
		for _, err := range ticks.Read(ctx, client.engine, id, 0) {
			if err != nil {
				return 0, err
			}
			break
		}
		rest(i)
		sent := time.Now()
		if err := stopThat.Send(ctx, client.engine, id, struct{}{}); err != nil {
			return 0, err
		}
		stoppedAt, err := run.Wait(ctx)
		if err != nil {
			return 0, err
		}
		slowest = max(slowest, millis(stoppedAt.Sub(sent)))
	}
	return slowest, nil
}

// converse counts all that the tables and indexes have grown by. The run then wakes on a worker that has never had it.
func converse(ctx context.Context, client *towpath, first *process) (bytes, wake float64, err error) {
	db, id := client.db, newID()
	empty, err := db.liveBytes(ctx)
	if err != nil {
		return 0, 0, err
	}
	run, err := talker.Start(ctx, client.engine, id, struct{}{})
	if err == nil {
		err = db.awaitNone(ctx, `SELECT FROM towpath.run r WHERE status <> 'waiting' OR NOT EXISTS (SELECT FROM towpath.journal WHERE run_pk = r.pk AND kind = 'signal')`)
	}
	if err != nil {
		return 0, 0, err
	}
	first.kill()
	full, err := db.liveBytes(ctx)
	if err != nil {
		return 0, 0, err
	}
	second, err := startWorker(ctx, db)
	if err != nil {
		return 0, 0, err
	}
	defer second.kill()
	time.Sleep(time.Second) // for the work of its start to pass
	sent := time.Now()
	if err := stopThat.Send(ctx, client.engine, id, struct{}{}); err != nil {
		return 0, 0, err
	}
	woke, err := run.Wait(ctx)
	return full - empty, millis(woke.Sub(sent)), err
}

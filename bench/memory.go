package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

const largePayload = 3 << 20

// largeWorkflow has one step, whose result is as large as the input. It returns that result's checksum.
var largeWorkflow = engine.NewWorkflow[string, uint32]("large")

func runLarge(w *engine.Context, in string) (uint32, error) {
	result, err := engine.Step(w, "shout", func(context.Context) (string, error) { return strings.ToUpper(in), nil })
	return crc32.ChecksumIEEE([]byte(result)), err
}

// noise is text that Postgres cannot compress.
func noise(random *rand.ChaCha8) string {
	raw := make([]byte, base64.StdEncoding.DecodedLen(largePayload))
	_, _ = random.Read(raw) // it cannot fail
	return base64.StdEncoding.EncodeToString(raw)
}

// memory queues all the large runs, and only then starts a worker. It has one round, since that writes gigabytes.
func (b *bench) memory(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*trialTime)
	defer cancel()
	return b.withWorkers(ctx, 0, func(client *towpath, _ []*process) error {
		random := rand.NewChaCha8([32]byte{})
		ids, sums := make([]string, b.large), make([]int64, b.large)
		for i := range ids {
			in := noise(random)
			ids[i], sums[i] = newID(), int64(crc32.ChecksumIEEE([]byte(strings.ToUpper(in))))
			if _, err := largeWorkflow.Start(ctx, client.engine, ids[i], in); err != nil {
				return err
			}
		}
		worker, err := startWorker(ctx, client.db)
		if err != nil {
			return err
		}
		defer worker.kill()
		began := time.Now()
		if err := client.drain(ctx); err != nil {
			return err
		}
		took := time.Since(began)
		peak, err := worker.peakMB()
		if err != nil {
			return err
		}
		b.report.add(fmt.Sprintf("Peak memory of a worker that finds %d runs queued, each with a 3 MiB input and step result", b.large),
			"MB", samples{peak}, atMost(512))
		b.report.add("Its time for them", "s", samples{took.Seconds()}, goal{})
		return client.db.expect(ctx, b.large, `
			SELECT count(*) FROM unnest($1::text[], $2::bigint[]) AS want(id, sum)
			JOIN towpath.run ON tenant = 'default' AND run.id = want.id JOIN towpath.journal ON run_pk = run.pk AND kind = 'step'
			WHERE run.status = 'completed' AND run.output::text = sum::text
			  AND least(pg_column_size(run.input), pg_column_size(journal.output)) >= $3`, ids, sums, largePayload)
	})
}

package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
)

const dbosName = "work" // of the workflow, its queue and its signal

// dbosDirect runs each workflow in the process that starts it, with no limit on how many.
type dbosDirect struct {
	db      *database
	ctx     dbos.Context
	options []dbos.WorkflowOption
}

// dbosQueued hands workflows to whichever worker has room, as the others do.
type dbosQueued struct{ *dbosDirect }

func dbosWorkflow(ctx dbos.Context, in task) (answer, error) {
	add := func(n int) (int, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (int, error) { return addOne(n) }, dbos.WithStepName("add"))
	}
	return in.run(durable{
		add: add, call: add,
		now: func() (time.Time, error) { return dbos.RunAsStep(ctx, readClock, dbos.WithStepName("now")) },
		sleep: func(d time.Duration) error {
			_, err := dbos.Sleep(ctx, d)
			return err
		},
		receive: func() (int, error) { return dbos.Recv[int](ctx, dbosName, time.Hour) },
	})
}

func openDBOS(queued bool) func(context.Context, *database) (contender, error) {
	return func(parent context.Context, db *database) (contender, error) {
		ctx, err := dbos.NewContext(parent, dbos.Config{AppName: "bench", SystemDBPool: db.pool, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, err
		}
		d := &dbosDirect{db: db, ctx: ctx}
		dbos.RegisterWorkflow(ctx, dbosWorkflow, dbos.WithWorkflowName(dbosName))
		if !queued {
			return d, dbos.Launch(ctx)
		}
		queue, err := dbos.RegisterQueue(ctx, dbosName, dbos.WithWorkerConcurrency(64), dbos.WithQueueBasePollingInterval(10*time.Millisecond))
		if err != nil {
			return nil, err
		}
		d.options = []dbos.WorkflowOption{dbos.WithQueue(queue)}
		return dbosQueued{d}, dbos.Launch(ctx)
	}
}

func dbosWait(handle dbos.WorkflowHandle[answer], err error) (func() (answer, error), error) {
	return func() (answer, error) { return handle.GetResult(dbos.WithHandlePollingInterval(time.Millisecond)) }, err
}

func (d *dbosDirect) start(_ context.Context, id string, in task) (func() (answer, error), error) {
	return dbosWait(dbos.RunWorkflow(d.ctx, dbosWorkflow, in, append([]dbos.WorkflowOption{dbos.WithWorkflowID(id)}, d.options...)...))
}

func (d dbosQueued) startTx(_ context.Context, tx pgx.Tx, id string, in task) (func() (answer, error), error) {
	return dbosWait(dbos.Enqueue[answer](d.ctx, dbosName, dbosName, in, dbos.WithEnqueueWorkflowID(id), dbos.WithEnqueueTransaction(tx)))
}

func (d *dbosDirect) signal(_ context.Context, id string) error {
	return dbos.Send(d.ctx, id, signalValue, dbosName)
}

func (d *dbosDirect) drain(ctx context.Context) error {
	return d.db.awaitNone(ctx, `SELECT FROM dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')`)
}

func (d *dbosDirect) checkStored(ctx context.Context, ids []string, in task) error {
	return d.db.expect(ctx, len(ids), `SELECT count(*) FROM dbos.workflow_status run WHERE workflow_uuid = ANY ($1) AND status = 'SUCCESS'
		AND (SELECT count(*) FROM dbos.operation_outputs WHERE workflow_uuid = run.workflow_uuid) = $2`, ids, in.Steps+in.Effects)
}

func (d *dbosDirect) close() { _ = dbos.Shutdown(d.ctx, 5*time.Second) } // its database is about to be dropped

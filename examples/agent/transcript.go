package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/engine"
)

// Transcript refers to the first Length messages of a run, which never change.
// An effect stores its input, so passing the messages themselves would store
// the whole conversation again on every turn.
type Transcript struct {
	Run    string `json:"run"`
	Length int    `json:"length"`
}

// transcripts keeps each message once, in a table of the application's.
type transcripts struct {
	pool  *pgxpool.Pool
	table string
}

const transcriptColumns = "(run text, position int, message jsonb NOT NULL, PRIMARY KEY (run, position))"

// add stores messages exactly once, and lengthens t by them.
func (s transcripts) add(w *engine.Context, t *Transcript, messages []Message) error {
	end := *t
	err := engine.TxDo(w, "remember", func(ctx context.Context, tx pgx.Tx) error {
		for i, m := range messages {
			if _, err := tx.Exec(ctx, "INSERT INTO "+s.table+" VALUES ($1, $2, $3)", end.Run, end.Length+i, m); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		t.Length += len(messages) // outside the step, which replay does not run
	}
	return err
}

func (s transcripts) read(ctx context.Context, t Transcript) ([]Message, error) {
	rows, err := s.pool.Query(ctx, "SELECT message FROM "+s.table+" WHERE run = $1 AND position < $2 ORDER BY position", t.Run, t.Length)
	if err != nil {
		return nil, err
	}
	messages, err := pgx.CollectRows(rows, pgx.RowTo[Message])
	if err == nil && len(messages) != t.Length {
		err = fmt.Errorf("the transcript of %s has %d of its %d messages", t.Run, len(messages), t.Length)
	}
	return messages, err
}

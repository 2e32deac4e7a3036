package enginetest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/runner"
)

// CheckHistory reports whether today's code could resume a run, given the JSON
// of its [engine.History]. Register registers the workflow's handler.
//
// It replays the run's last generation, and stops where new work would begin.
// It runs no step, makes no effect, and needs no database.
func CheckHistory(exported []byte, register func(*engine.Engine)) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), exported)
	if err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	var h engine.History
	if err := json.Unmarshal(text, &h); err != nil {
		return fmt.Errorf("read the history: %w", err)
	}
	run, journal, err := importHistory(h)
	if err != nil {
		return err
	}

	pool, err := unreachablePool()
	if err != nil {
		return err
	}
	defer pool.Close()
	e, err := engine.New(pool, engine.Config{MaxJournal: len(journal) + 1})
	if err != nil {
		return err
	}
	register(e)
	return runner.Of(e).CheckJournal(context.Background(), run, journal)
}

func importHistory(h engine.History) (run replay.Run, journal []replay.Entry, err error) {
	if h.Run.Workflow == "" || h.Run.Input == nil {
		return run, nil, errors.New("this is not a run's history: export one with Engine.History and json.Marshal")
	}
	run = replay.Run{
		Tenant: h.Run.Tenant, ID: h.Run.ID, Workflow: h.Run.Workflow, Input: h.Run.Input,
		Generation: h.Run.Generation, CreatedAt: h.Run.CreatedAt, ScheduledAt: h.Run.ScheduledAt,
	}
	if run.Headers, err = json.Marshal(h.Run.Headers); err != nil {
		return run, nil, err
	}
	for _, event := range h.Events {
		if event.Seq == 0 || event.Generation != run.Generation {
			continue
		}
		e := replay.Entry{
			Key: replay.Key{Branch: event.Branch, Name: event.Name, Occurrence: event.Occurrence, Kind: event.Kind},
			Seq: event.Seq, Status: replay.Status(event.Status), Attempt: event.Attempt, Output: event.Output,
			DueAt: event.DueAt, StartedAt: event.StartedAt,
		}
		if event.Error != nil {
			e.Error = fault.Encode(event.Error)
		}
		if err := e.ImportReplay(event.Replay); err != nil {
			return run, nil, fmt.Errorf("read row %d of the history: %w", event.Seq, err)
		}
		journal = append(journal, e)
	}
	slices.SortFunc(journal, func(a, b replay.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return run, journal, nil
}

// unreachablePool makes sure that nothing under test reaches a database through the engine.
func unreachablePool() (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig("host=127.0.0.1")
	if err != nil {
		return nil, err
	}
	cfg.ConnConfig.DialFunc = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no database while a history is checked")
	}
	return pgxpool.NewWithConfig(context.Background(), cfg)
}

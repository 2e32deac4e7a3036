package runs

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/pg"
)

// Inherit returns a run's labels with some others laid over them, for what that run starts.
func Inherit(ctx context.Context, q pg.Querier, run int64, own []byte) (all []byte, err error) {
	_, err = pg.One(ctx, q, `
		SELECT (`+InheritedLabelsSQL+`)::text FROM (SELECT labels AS run_labels, $2::text AS labels FROM towpath.run WHERE pk = $1) given`,
		[]any{run, text(own)}, &all)
	return all, err
}

// SetLabels changes some labels of a run that the transaction has locked, and removes those whose value is empty.
func SetLabels(ctx context.Context, tx *pg.Tx, run int64, changes map[string]string) error {
	var stored []byte
	if _, err := pg.One(ctx, tx, `SELECT coalesce(labels, '{}')::text FROM towpath.run WHERE pk = $1`, []any{run}, &stored); err != nil {
		return err
	}
	var labels map[string]string
	if err := json.Unmarshal(stored, &labels); err != nil {
		return err
	}
	maps.Copy(labels, changes)
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	stored, err := payload.EncodeLabels(labels)
	if err != nil {
		return err
	}
	return pg.Exec(ctx, tx, `UPDATE towpath.run SET labels = nullif($2, '')::jsonb WHERE pk = $1`, run, text(stored))
}

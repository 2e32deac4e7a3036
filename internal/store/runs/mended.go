package runs

import (
	"context"
	"fmt"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
	"github.com/towpath-dev/towpath/internal/replay"
	"github.com/towpath-dev/towpath/internal/store/audit"
)

// noteMended corrects what finished runs say of their failed compensations, where an operator has retried those and they have succeeded.
func (s *Store) noteMended(ctx context.Context, infos []Info) error {
	noted := map[int64]*Info{}
	var pks []int64
	for i := range infos {
		if info := &infos[i]; info.Note != "" && info.Status.Finished() {
			noted[info.PK], pks = info, append(pks, info.PK)
		}
	}
	if pks == nil {
		return nil
	}
	edits := map[*Info][]string{}
	err := s.db.Reader().Query(ctx, `
		SELECT pk, name, undos.error::text, bool_and(mended) FROM towpath.run, LATERAL (SELECT name, error::text, mended FROM (`+audit.FailedUndos+`) u) undos
		WHERE pk = ANY ($1::bigint[]) GROUP BY 1, 2, 3`, []any{pks}, func(row pg.Row) error {
		var pk int64
		var name string
		var failure []byte
		var mended bool
		if err := row.Scan(&pk, &name, &failure, &mended); err != nil || !mended {
			return err
		}
		edits[noted[pk]] = append(edits[noted[pk]], replay.CompensationFailed(name, fault.Decode(failure)),
			fmt.Sprintf("compensation %q has succeeded since, so its call is undone", name))
		return nil
	})
	for info, pairs := range edits {
		correct := strings.NewReplacer(pairs...).Replace
		info.Note = correct(info.Note)
		if failure := fault.Decode(info.Error); failure != nil {
			failure.Message = correct(failure.Message)
			info.Error = fault.Encode(failure)
		}
	}
	return err
}

package batches

import (
	"context"
	"encoding/json"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

// The verdicts of a row that is still to be checked, and of one that is still to be applied. All others are final.
const (
	Unchecked = ""
	Selected  = "selected"
)

// Row is one subject of a batch.
type Row struct {
	Given

	Number   int
	Kind, ID string
	Outcome  string
	Result   string // JSON
	Status   string
	Retries  int
	Verdict  string
	Why      string
}

// Given is what a file or a selection says of a subject.
type Given struct {
	Line      int    `json:"line,omitempty"`
	Key       string `json:"key,omitempty"`
	Step      int    `json:"step,omitempty"`
	Attempt   int    `json:"attempt,omitempty"`
	Reference string `json:"reference,omitempty"`
}

func texts(rows []Row, of func(Row) string) []string {
	return pg.Pluck(rows, func(r Row) string { return fault.Text(of(r)) })
}

func addRows(ctx context.Context, tx *pg.Tx, b Batch, rows []Row) error {
	return pg.Exec(ctx, tx, `
		INSERT INTO towpath.batch_row (batch, number, tenant, kind, id, given, result, status, verdict, why, outcome)
		SELECT $1, n, $2, kind, id, given::json, CASE WHEN verdict IN ('', 'selected') THEN result END, status, verdict, why, outcome
		FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[])
		WITH ORDINALITY AS r(kind, id, given, result, status, verdict, why, outcome, n)`,
		b.ID, b.Tenant, texts(rows, func(r Row) string { return r.Kind }), texts(rows, func(r Row) string { return r.ID }),
		pg.Pluck(rows, func(r Row) string {
			data, _ := json.Marshal(r.Given) //nolint:errchkjson // it has only strings and numbers
			return string(data)
		}),
		pg.Pluck(rows, func(r Row) string { return r.Result }), texts(rows, func(r Row) string { return r.Status }),
		texts(rows, func(r Row) string { return r.Verdict }), texts(rows, func(r Row) string { return r.Why }),
		texts(rows, func(r Row) string { return r.Outcome }))
}

// Page selects rows.
type Page struct {
	Verdict     string
	After, Size int // After is a row's number
	Results     bool
}

// Rows returns some of a batch's rows, in order.
func Rows(ctx context.Context, q pg.Querier, batch string, p Page) (all []Row, err error) {
	err = q.Query(ctx, `
		SELECT number, kind, id, given::text, coalesce(CASE WHEN $5 THEN result END, ''), status, verdict, why, outcome, retries FROM towpath.batch_row
		WHERE batch = $1 AND verdict = $2 AND number > $3 ORDER BY number LIMIT $4`, []any{batch, fault.Text(p.Verdict), p.After, p.Size, p.Results}, func(row pg.Row) error {
		var r Row
		var given []byte
		if err := row.Scan(&r.Number, &r.Kind, &r.ID, &given, &r.Result, &r.Status, &r.Verdict, &r.Why, &r.Outcome, &r.Retries); err != nil {
			return err
		}
		err := json.Unmarshal(given, &r.Given)
		all = append(all, r)
		return err
	})
	return all, err
}

// Save stores the verdicts of rows that still have the one that they were read with.
func Save(ctx context.Context, q pg.Querier, batch, was string, rows []Row) error {
	return pg.Exec(ctx, q, `
		UPDATE towpath.batch_row b SET status = r.status, retries = r.retries, verdict = r.verdict, why = r.why, result = CASE WHEN r.verdict = 'selected' THEN b.result END
		FROM unnest($3::integer[], $4::text[], $5::text[], $6::text[], $7::integer[]) AS r(number, status, verdict, why, retries)
		WHERE b.batch = $1 AND b.number = ANY (ARRAY[r.number]) AND b.number = ANY ($3) AND b.verdict = $2 AND r.verdict <> $2`,
		batch, was, pg.Pluck(rows, func(r Row) int { return r.Number }), texts(rows, func(r Row) string { return r.Status }),
		texts(rows, func(r Row) string { return r.Verdict }), texts(rows, func(r Row) string { return r.Why }), pg.Pluck(rows, func(r Row) int { return r.Retries }))
}

// Tally is how many rows of a batch have one verdict and one outcome. A row whose subject is not unknown counts under the outcome "other".
type Tally struct {
	Verdict, Outcome string
	Rows             int
}

// Count returns the tallies of a batch.
func Count(ctx context.Context, q pg.Querier, batch string) (all []Tally, err error) {
	err = q.Query(ctx, `
		SELECT verdict, CASE WHEN status = 'unknown' OR outcome = '' THEN outcome ELSE 'other' END, count(*) FROM towpath.batch_row WHERE batch = $1 GROUP BY 1, 2 ORDER BY 1, 2`, []any{batch}, func(row pg.Row) error {
		var t Tally
		err := row.Scan(&t.Verdict, &t.Outcome, &t.Rows)
		all = append(all, t)
		return err
	})
	return all, err
}

// Package bulkresolve resolves many effects at once: those that a filter selects,
// or those that a file of a provider's records names.
package bulkresolve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/textfile"
	"github.com/towpath-dev/towpath/reconcile"
)

// The limits of a file.
const (
	MaxBytes = 32 << 20
	MaxRows  = 100_000
)

// Row says what became of one effect, which it names by id, by idempotency key, or by both.
type Row struct {
	Line      int // from 1, or 0 if it is not from a file
	ID, Key   string
	Outcome   reconcile.Outcome
	Attempt   int // 0 if it names none
	Reference string
	Result    json.RawMessage

	Problem string // why it cannot be used, if so
}

// File is a provider's records.
type File struct {
	Rows    []Row
	Ignored []string // the first few names of columns that mean nothing here
}

// Read reads CSV or JSON Lines. A fault in one row is that row's Problem, and a fault in the file's shape is an error.
func Read(from io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "it is over the limit of %d MiB: split it", MaxBytes>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // as Excel's "CSV (Macintosh)" ends its lines

	var f File
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		err = fault.New(fault.Invalid, "it is empty")
	case start[0] == '{':
		err = f.readJSONLines(text)
	case start[0] == '[' && json.Valid(start):
		err = fault.New(fault.Invalid, "it is a JSON array: write one object on each line, as `jq -c '.[]'` does")
	default:
		err = f.readCSV(text)
	}
	return &f, err
}

// The columns of a row.
const (
	columnID        = "id"
	columnKey       = "key"
	columnOutcome   = "outcome"
	columnAttempt   = "attempt"
	columnReference = "reference"
	columnResult    = "result"
)

var columnsByName = map[string]string{
	"id": columnID, "effectid": columnID, "key": columnKey, "idempotencykey": columnKey,
	"outcome": columnOutcome, "attempt": columnAttempt, "reference": columnReference, "result": columnResult,
}

var outcomesByName = map[string]reconcile.Outcome{
	"succeeded": reconcile.Succeeded, "notapplied": reconcile.NotApplied, "deadletter": reconcile.DeadLetter,
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// fold makes "Not applied", "not-applied" and "NOT_APPLIED" the same word.
func fold(name string) string {
	return withoutSeparators.Replace(strings.ToLower(strings.Join(strings.Fields(name), "")))
}

// column returns the column that a name stands for, or else "", and notes that the name is ignored.
func (f *File) column(name string) string {
	column, known := columnsByName[fold(name)]
	name = strings.TrimSpace(name)
	if !known && name != "" && len(f.Ignored) < 10 && !slices.Contains(f.Ignored, name) {
		f.Ignored = append(f.Ignored, name)
	}
	return column
}

// add takes a row's cells by column, and what is already known to be wrong with it.
func (f *File) add(line int, cells map[string]string, problem string) error {
	if len(f.Rows) == MaxRows {
		return fault.New(fault.TooLarge, "it is over the limit of %d rows: split it", MaxRows)
	}
	row := parseRow(cells)
	row.Line = line
	if problem != "" {
		row.Problem = problem
	}
	f.Rows = append(f.Rows, row)
	return nil
}

// A spreadsheet turns a long number into this, and loses its last digits.
var roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)

func parseRow(cells map[string]string) Row {
	cell := func(column string) string { return strings.TrimSpace(cells[column]) }
	row := Row{
		ID: cell(columnID), Key: strings.ToLower(cell(columnKey)),
		Outcome: outcomesByName[fold(cell(columnOutcome))], Reference: cell(columnReference),
	}
	if result := cell(columnResult); result != "" && result != "null" {
		row.Result = json.RawMessage(result)
	}
	// Data frames write 2.0 for 2 in a column that has gaps.
	attempt, attemptErr := strconv.Atoi(strings.TrimSuffix(cell(columnAttempt), ".0"))
	row.Attempt = attempt

	switch {
	case row.ID == "" && row.Key == "":
		row.Problem = "it has neither a key nor an id"
	case row.Outcome == "":
		row.Problem = fmt.Sprintf("its outcome is %.40q: use succeeded, not-applied or dead-letter", cell(columnOutcome))
	case cell(columnAttempt) != "" && (attemptErr != nil || attempt < 1):
		row.Problem = fmt.Sprintf("its attempt is %.40q: use a whole number from 1", cell(columnAttempt))
	case roundedNumber.MatchString(row.Reference):
		row.Problem = fmt.Sprintf("its reference is %.40q, which a spreadsheet has rounded: format that column as text", row.Reference)
	case row.Result != nil && !json.Valid(row.Result):
		row.Problem = fmt.Sprintf(`its result is %.40q, which is not JSON: use a value such as {"id": 1} or "text"`, row.Result)
	case row.Result != nil && row.Outcome != reconcile.Succeeded:
		row.Problem = "it has a result, which only a success can have"
	}
	return row
}

package bounds_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// No step of a plan may read more rows of a large table than this, over all its loops.
const mostRows = 1000

// explainer reads the executed plan of every statement on a pool, those in functions and triggers too.
type explainer struct {
	mu      sync.Mutex
	large   map[string]bool     // by table; nil until watch
	indexes map[string][]string // each one's columns
	seen    map[string]bool     // by statement
	steps   map[string]bool     // such as "Insert on run" and "Scan on run"
	scans   map[string]string   // a plan for each finding
	judged  map[string]string   // by a step's text: its finding, if any
}

func (x *explainer) attach(cfg *pgxpool.Config) {
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_analyze = on;
			SET auto_explain.log_timing = off; SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice`)
		return err
	}
	cfg.ConnConfig.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { x.read(n.Message) }
}

// watch forgets what has been seen, and from now on looks for scans of these tables.
func (x *explainer) watch(r *testenv.Env, large map[string]bool) {
	indexes := testenv.Value[map[string][]string](r, `
		SELECT json_object_agg(relname, ARRAY(SELECT pg_get_indexdef(indexrelid, n, true) FROM generate_series(1, indnkeyatts) n))
		FROM pg_index JOIN pg_class ON oid = indexrelid WHERE relnamespace = $1::text::regnamespace`, r.Schema)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.large, x.indexes, x.seen, x.steps, x.scans = large, indexes, map[string]bool{}, map[string]bool{}, map[string]string{}
	x.judged = map[string]string{}
}

func (x *explainer) saw(fragment string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(x.seen)), func(statement string) bool { return strings.Contains(statement, fragment) })
}

func (x *explainer) sawStep(step string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.steps[step]
}

func (x *explainer) findings() (statements int, scans map[string]string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.seen), maps.Clone(x.scans)
}

var (
	scanStep = regexp.MustCompile(`(Seq|Index|Index Only|Bitmap Heap|Bitmap Index) Scan(?: Backward)?(?: using (\w+))? on (\w+).*rows=([\d.]+) loops=(\d+)`)
	anyStep  = regexp.MustCompile(`(Insert|Update|Delete|Scan)(?: Backward)?(?: using \w+)?( on \w+)`)
	removed  = regexp.MustCompile(`Rows Removed by [\w ]+: (\d+)`)
)

func (x *explainer) read(notice string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, text, _ := strings.Cut(notice, "Query Text: ")
	head, _, planned := strings.Cut(text, "  (cost=")
	if x.large == nil || !planned {
		return
	}
	end := strings.LastIndexByte(head, '\n')
	statement, _, _ := strings.Cut(head[:end], "\nQuery Parameters: ")
	x.seen[statement] = true

	lines := strings.Split(text[end+1:], "\n")
	for i, line := range lines {
		if !strings.Contains(line, " on ") {
			continue
		}
		details := lines[i+1:]
		if next := slices.IndexFunc(details, func(l string) bool { return strings.Contains(l, "  (cost=") }); next >= 0 {
			details = details[:next]
		}
		if finding := x.note(line, strings.Join(details, "\n")); finding != "" {
			x.scans[fmt.Sprintf("%s, in %.80q", finding, strings.Join(strings.Fields(statement), " "))] = text
		}
	}
}

// note records a step of a plan, and judges it. The same ones come again and again, and the server waits while they are read.
func (x *explainer) note(line, details string) string {
	finding, known := x.judged[line+details]
	if known {
		return finding
	}
	if step := anyStep.FindStringSubmatch(line); step != nil {
		x.steps[step[1]+step[2]] = true
		finding = x.judge(line, details)
	}
	x.judged[line+details] = finding
	return finding
}

// judge says what is wrong with one step of a plan, if anything.
func (x *explainer) judge(line, details string) string {
	m := scanStep.FindStringSubmatch(line)
	if m == nil {
		return ""
	}
	method, index, table := m[1], m[2], m[3]
	if method == "Bitmap Index" { // its rows are judged as the heap's
		if skipsToAColumn(x.indexes[table], details) {
			return "a walk of " + table
		}
		return ""
	}
	number := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	rows := number(m[4])
	for _, dropped := range removed.FindAllStringSubmatch(details, -1) {
		rows += number(dropped[1])
	}
	switch {
	case !x.large[table]:
	case method == "Seq":
		return "a sequential scan of " + table
	case rows*number(m[5]) > mostRows:
		return "too many rows of " + table
	case skipsToAColumn(x.indexes[index], details):
		return "a walk of " + index
	}
	return ""
}

// skipsToAColumn reports whether an index condition tests a later column while leaving an earlier one open,
// with nothing selective before that. Postgres then walks the index, and does not count the entries that it drops.
func skipsToAColumn(columns []string, details string) bool {
	_, condition, _ := strings.Cut(details, "Index Cond: ")
	condition, _, _ = strings.Cut(condition, "\n")
	if strings.Contains(condition, " = 'running'") { // there is never much of that
		return false
	}
	tested := func(column string) bool {
		return slices.ContainsFunc([]string{"(" + column + " ", "(" + column + ",", "(" + column + ")"}, func(form string) bool {
			return strings.Contains(condition, form)
		})
	}
	for i, column := range columns {
		// From Postgres 18, which counts its searches, a scan jumps from one queue to the next, and there are few.
		if column == "queue" && !tested(column) && strings.Contains(details, "Index Searches") {
			continue
		}
		if !tested(column) {
			return slices.ContainsFunc(columns[i:], tested)
		}
		if !slices.Contains([]string{"tenant", "status", "state", "kind"}, column) {
			break
		}
	}
	return false
}

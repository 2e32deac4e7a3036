// Command bench measures Towpath beside its peers, and prints the tables of docs/performance.md.
//
// It starts a throwaway Postgres unless DATABASE_URL is set. Either way each trial
// gets a database of its own, and every run's result is checked.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/towpath-dev/towpath/internal/dev/localpg"
)

// bench is what all the parts share.
type bench struct {
	server   string // the URL of a database from which others can be made
	rounds   int
	runs     int
	asleep   int
	held     int
	children int
	large    int
	pace     int
	snapshot time.Duration
	steady   time.Duration
	engines  []string
	profile  string
	report   report
}

type part struct {
	name string
	run  func(*bench, context.Context) error
}

var parts = []part{
	{"orders", race(orders)}, {"far", race(farOrders)}, {"order", race(oneOrder)}, {"commits", (*bench).orderCommits},
	{"runs", race(threeSteps)}, {"tx", race(threeStepsInTx)}, {"steps", race(manySteps)},
	{"start", race(startToResult)}, {"signal", race(signalToEnd)}, {"effects", race(emptyEffects)}, {"sleep", race(sleepLateness)},
	{"children", race(manyChildren)}, {"trips", (*bench).trips}, {"kill", (*bench).kill}, {"idle", (*bench).idle}, {"workers", (*bench).workers},
	{"memory", (*bench).memory}, {"disk", (*bench).disk}, {"connections", (*bench).connections}, {"snapshot", (*bench).oldSnapshot},
	{"outages", (*bench).outages}, {"neighbours", (*bench).neighbours}, {"held", (*bench).heldEffects},
	{"agents", (*bench).agents}, {"asleep", (*bench).sleepers}, {"steady", (*bench).steadyLoad},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if url := os.Getenv(workerURL); url != "" {
		return work(ctx, url)
	}
	if os.Getenv(workerStock) != "" {
		workAsStock()
	}

	var b bench
	partNames := pluck(parts, func(p part) string { return p.name })
	entrantNames := pluck(entrants, func(e entrant) string { return e.key })
	only := flag.String("only", strings.Join(partNames, ","), "the parts to run")
	engines := flag.String("engines", strings.Join(entrantNames, ","), "who takes part")
	flag.IntVar(&b.rounds, "rounds", 5, "trials of each engine at each kind of work")
	flag.IntVar(&b.runs, "runs", 2000, "runs in one burst")
	flag.IntVar(&b.asleep, "asleep", 1_000_000, "sleeping runs")
	flag.IntVar(&b.held, "held", 1_000_000, "effects behind a circuit breaker")
	flag.IntVar(&b.children, "children", 3000, "children of one run")
	flag.IntVar(&b.large, "large", 300, "queued runs with 3 MiB payloads")
	flag.IntVar(&b.pace, "pace", 300, "orders a second beside the old snapshot")
	flag.DurationVar(&b.snapshot, "snapshot", 4*time.Minute, "how long the old snapshot is held, and how long its control lasts")
	flag.DurationVar(&b.steady, "steady", 10*time.Minute, "how long the steady load lasts")
	flag.StringVar(&b.profile, "cpuprofile", "", "write this process's CPU profile of the last trial to a `file`; use it with -engines towpath and one part")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	b.engines = strings.Split(*engines, ",")
	if err := errors.Join(among("-only", chosen, partNames), among("-engines", b.engines, entrantNames)); err != nil {
		return err
	}
	if min(b.rounds, b.runs, b.asleep, b.held, b.children, b.large, b.pace) < 1 || min(b.steady, b.snapshot) <= 0 {
		return errors.New("every count and duration must be above zero")
	}

	if _, err := exec.LookPath("temporal"); err != nil && slices.Contains(b.engines, "temporal") {
		fmt.Println("Temporal is left out, since its command, `temporal`, is not on the PATH. conda-forge has it as temporalio-cli.")
		b.engines = slices.DeleteFunc(b.engines, func(key string) bool { return key == "temporal" })
	}

	server, stopServer, err := localpg.Ensure(ctx)
	if err != nil {
		return err
	}
	defer stopServer()
	b.server = server
	version, err := b.durableVersion(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("Postgres %s, %s, %d cores. Medians of %d rounds, with the lowest and highest.\n", version, runtime.Version(), runtime.NumCPU(), b.rounds)
	defer b.report.print(os.Stdout)
	for _, p := range parts {
		if slices.Contains(chosen, p.name) {
			if err := p.run(&b, ctx); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func among(option string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s names %q: use any of %s", option, name, strings.Join(known, ","))
		}
	}
	return nil
}

func pluck[T, F any](all []T, field func(T) F) []F {
	fields := make([]F, len(all))
	for i, v := range all {
		fields[i] = field(v)
	}
	return fields
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

package vet

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

type kind int

const (
	clock kind = iota
	random
	outside
	client // a call of the engine that is meant for code outside workflows
	timer
	goroutine
	channel
	mapOrder
	unsorted // a result in a map's order, which is harmless if the caller sorts it
)

var advice = [...]string{
	clock:     "reads the clock, which differs on replay: use engine.Now(w)",
	random:    "gives another value on replay: call it in an engine.Step, and return the value",
	outside:   "reaches outside the workflow, and does so again on replay: call it in an engine.Step",
	client:    "is repeated on each replay: use a call that takes w (Call, Send, Child, SendFrom or EmitFrom), or move it into a step or an effect's handler",
	timer:     "waits in a way that the engine cannot park or replay: use engine.Sleep, or engine.After in an engine.Select",
	goroutine: "starts a goroutine that the engine cannot park or replay: use engine.Go or engine.Map",
	channel:   "cannot be parked or replayed: use a Future, a Signal or engine.Select",
	mapOrder:  "has another order on replay: range over slices.Sorted(maps.Keys(m))",
	unsorted:  "has another order on replay: sort the result first, as in slices.Sorted(maps.Keys(m))",
}

// A trap is something that workflow code must not do. Its fields are exported because facts are stored as gobs.
type trap struct {
	Kind kind
	What string   // such as "time.Now"
	Via  []string // the helpers that lead to it, outermost first
}

func (t trap) message() string {
	if len(t.Via) == 0 {
		return t.What + " " + advice[t.Kind]
	}
	return fmt.Sprintf("%s (through %s) %s", t.What, strings.Join(t.Via, " -> "), advice[t.Kind])
}

// knownTraps lists functions and methods by package. It has those of the standard library, which is
// not analysed, and those of common libraries whose traps lie behind an interface.
var knownTraps = []struct {
	kind     kind
	packages []string
	names    []string
}{
	{clock, []string{"time"}, []string{"Now", "Since", "Until"}},
	{timer, []string{"time"}, []string{"Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}},
	{random, []string{"math/rand", "math/rand/v2"}, []string{
		"ExpFloat64", "Float32", "Float64", "Int", "Int31", "Int31n", "Int32", "Int32N", "Int63", "Int63n", "Int64", "Int64N", "IntN", "Intn",
		"N", "NormFloat64", "Perm", "Read", "Shuffle", "Uint", "Uint32", "Uint32N", "Uint64", "Uint64N", "UintN",
	}},
	{random, []string{"crypto/rand"}, []string{"Int", "Prime", "Read", "Text"}},
	{random, []string{"hash/maphash"}, []string{"MakeSeed"}},
	{random, []string{"github.com/google/uuid"}, []string{"New", "NewString", "NewRandom", "NewUUID", "NewV6", "NewV7"}},
	{random, []string{"github.com/gofrs/uuid", "github.com/gofrs/uuid/v5"}, []string{"NewV1", "NewV4", "NewV6", "NewV7"}},
	{outside, []string{"os"}, []string{
		"Create", "Environ", "ExpandEnv", "Getenv", "Getpid", "Getwd", "Hostname", "LookupEnv", "Open", "OpenFile", "ReadDir", "ReadFile", "Stat", "WriteFile",
	}},
	{outside, []string{"net/http"}, []string{"Get", "Head", "Post", "PostForm", "Client.Do", "Client.Get", "Client.Head", "Client.Post", "Client.PostForm"}},
	{outside, []string{"database/sql"}, []string{
		"DB.Begin", "DB.BeginTx", "DB.Exec", "DB.ExecContext", "DB.Query", "DB.QueryContext", "DB.QueryRow", "DB.QueryRowContext",
	}},
	{outside, []string{"github.com/jackc/pgx/v5", "github.com/jackc/pgx/v5/pgxpool"}, []string{
		"Conn.Begin", "Conn.Exec", "Conn.Query", "Conn.QueryRow", "Pool.Begin", "Pool.Exec", "Pool.Query", "Pool.QueryRow",
	}},
	{goroutine, []string{"sync", "golang.org/x/sync/errgroup"}, []string{"WaitGroup.Go", "Group.Go", "Group.TryGo"}},
	{unsorted, []string{"maps", "golang.org/x/exp/maps"}, []string{"All", "Keys", "Values"}},
}

func knownTrap(fn *types.Func) (trap, bool) {
	if isClientCall(fn) {
		return trap{Kind: client, What: shortName(fn)}, true
	}
	for _, known := range knownTraps {
		if fn.Pkg() != nil && slices.Contains(known.packages, fn.Pkg().Path()) {
			what := shortName(fn)
			if slices.Contains(known.names, strings.TrimPrefix(what, fn.Pkg().Name()+".")) {
				return trap{Kind: known.kind, What: what}, true
			}
		}
	}
	return trap{}, false
}

// These read the clock and range over maps, but nothing of that comes back to the workflow.
var loggingPackages = []string{
	"log", "go.uber.org/zap", "github.com/go-logr", "github.com/rs/zerolog", "github.com/sirupsen/logrus", "k8s.io/klog",
	"go.opentelemetry.io", "github.com/prometheus",
}

func isLogging(pkg *types.Package) bool {
	return pkg != nil && slices.ContainsFunc(loggingPackages, func(path string) bool {
		return pkg.Path() == path || strings.HasPrefix(pkg.Path(), path+"/")
	})
}

// logs reports whether fn writes a log line, a metric or a trace.
func logs(fn *types.Func) bool {
	return fn != nil && (isLogging(fn.Pkg()) || strings.HasPrefix(fn.FullName(), "fmt.Print"))
}

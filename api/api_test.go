package api

import (
	"bytes"
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/txtar"
)

const (
	module  = "github.com/towpath-dev/towpath"
	listing = "towpath.txt"
)

var update = flag.Bool("update", false, "rewrite the listing, unless the change is incompatible")

func TestTheAPIIsTheListedOne(t *testing.T) {
	compiled, public := compile(t)
	listed, err := txtar.ParseFile(listing)
	require.NoError(t, err)
	current := list(t, public)
	require.Empty(t, breaks(t, compiled, listed, current), "these changes would break programs")
	if *update {
		require.NoError(t, os.WriteFile(listing, txtar.Format(current), 0o644))
		return
	}
	require.Equal(t, string(txtar.Format(listed)), string(txtar.Format(current)), "the API has grown: run `make api`")
}

func TestOnlyChangesThatBreakProgramsAreCaught(t *testing.T) {
	compiled, public := compile(t)
	before := txtar.Format(list(t, public))
	for _, c := range []struct{ old, new, report string }{
		{"func ClearCompensations(", "func DropCompensations(", "ClearCompensations: removed"},
		{"func Now(w *Context) time.Time", "func Now(w *Context) int64", "Now: changed"},
		{`RunWaiting RunStatus = "waiting"`, `RunWaiting RunStatus = "parked"`, "RunWaiting: value changed"},
		{"func (Timeout) forStep()", "", "no longer implements"},
		{"\tDetails ", "\tDetail ", "Error.Details: removed"},
		{"type Store interface {", "type Store interface {\nClose()", "Store.Close: added"},
		{"type Retry struct {", "type Retry struct {\nJitter float64", ""},
	} {
		require.Contains(t, string(before), c.old)
		after := bytes.Replace(before, []byte(c.old), []byte(c.new), 1)
		found := strings.Join(breaks(t, compiled, txtar.Parse(before), txtar.Parse(after)), "\n")
		require.Contains(t, found, c.report)
		require.Equal(t, c.report == "", found == "", found)
	}
}

// compile builds the module, and returns its public packages and a way to import what they use.
func compile(t *testing.T) (compiled types.Importer, public []*types.Package) {
	cmd := exec.CommandContext(t.Context(), "go", "list", "-C", "..", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "./...")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err)
	files := map[string]string{}
	compiled = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		if files[path] = file; strings.HasPrefix(path, module+"/") && isPublic(path) {
			pkg, err := compiled.Import(path)
			require.NoError(t, err)
			public = append(public, pkg)
		}
	}
	return compiled, public
}

func breaks(t *testing.T, compiled types.Importer, before, after *txtar.Archive) (found []string) {
	for _, change := range apidiff.ModuleChanges(load(t, compiled, before), load(t, compiled, after)).Changes {
		if !change.Compatible {
			found = append(found, change.Message)
		}
	}
	return found
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// load type-checks a listing. Packages outside it come from the compiler.
func load(t *testing.T, compiled types.Importer, archive *txtar.Archive) *apidiff.Module {
	m, fset := &apidiff.Module{Path: module}, token.NewFileSet()
	var find importerFunc
	find = func(path string) (*types.Package, error) {
		if i := slices.IndexFunc(m.Packages, func(pkg *types.Package) bool { return pkg.Path() == path }); i >= 0 {
			return m.Packages[i], nil
		}
		i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == path })
		if i < 0 {
			return compiled.Import(path)
		}
		file, err := parser.ParseFile(fset, path, archive.Files[i].Data, 0)
		if err != nil {
			return nil, err
		}
		pkg, err := (&types.Config{Importer: find, IgnoreFuncBodies: true}).Check(path, fset, []*ast.File{file}, nil)
		m.Packages = append(m.Packages, pkg)
		return pkg, err
	}
	for _, f := range archive.Files {
		_, err := find(f.Name)
		require.NoError(t, err)
	}
	return m
}

// Package vet is the analyser behind cmd/towpathvet. docs/vet.md lists its reports.
//
// Workflow code is any function with a *engine.Context parameter, less the steps in it. Every
// other function is a helper. A trap in a helper is reported where workflow code calls the helper.
package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer reports the traps of replay.
var Analyzer = &analysis.Analyzer{
	Name:      "towpath",
	Doc:       "report workflow code that would behave differently on replay",
	Run:       run,
	FactTypes: []analysis.Fact{new(summary)},
}

// checker holds what is known about one package.
type checker struct {
	pass      *analysis.Pass
	info      *types.Info
	root      inspector.Cursor
	closures  map[types.Object]inspector.Cursor // local variables that name one function literal
	summaries map[*types.Func]*summary          // of this package's functions
	silenced  []span
	reports   map[report]bool // a set, since several paths may lead to one closure
}

type report struct {
	pos     token.Pos
	message string
}

func run(pass *analysis.Pass) (any, error) {
	if isStandard(pass) || pass.Pkg.Path() == enginePath || isLogging(pass.Pkg) {
		return nil, nil //nolint:nilnil // the analyser has no result
	}
	c := &checker{
		pass:      pass,
		info:      pass.TypesInfo,
		root:      inspector.New(pass.Files).Root(),
		summaries: map[*types.Func]*summary{},
		reports:   map[report]bool{},
	}
	c.readIgnores()
	c.findClosures()
	c.summarise()

	c.checkWorkflows()
	c.checkStepsAndBranches()
	c.checkValues()

	for _, r := range slices.SortedFunc(maps.Keys(c.reports), func(a, b report) int {
		return cmp.Or(cmp.Compare(a.pos, b.pos), cmp.Compare(a.message, b.message))
	}) {
		pass.Report(analysis.Diagnostic{Pos: r.pos, Message: r.message})
	}
	return nil, nil //nolint:nilnil // the analyser has no result
}

func (c *checker) reportf(pos token.Pos, format string, args ...any) {
	if !c.isSilenced(pos) {
		c.reports[report{pos, fmt.Sprintf(format, args...)}] = true
	}
}

// isStandard reports whether the package is in the standard library, whose traps are listed by name in traps.go.
func isStandard(pass *analysis.Pass) bool {
	if pass.Module != nil && pass.Module.Path != "" {
		return pass.Module.Path == "std"
	}
	first, _, _ := strings.Cut(pass.Pkg.Path(), "/")
	return !strings.Contains(first, ".")
}

// checkWorkflows reports the traps in each function that has a *engine.Context parameter.
func (c *checker) checkWorkflows() {
	for fn := range c.root.Preorder((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		if !isWorkflow(c.signature(fn.Node())) {
			continue
		}
		for _, f := range c.findTraps(fn) {
			c.reportf(f.pos, "%s", f.message())
		}
	}
}

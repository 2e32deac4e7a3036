package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// A summary is what a caller needs to know of a function. It reaches other packages as a fact.
type summary struct {
	Traps  []trap // of a helper: one of each kind
	Steps  []int  // the parameters that it runs as steps
	Stored []int  // the type parameters whose values it stores as JSON
}

func (*summary) AFact() {}

func (c *checker) summaryOf(fn *types.Func) *summary {
	if inEngine(fn) {
		return engineSummary(fn)
	}
	if s, ok := c.summaries[fn]; ok {
		return s
	}
	s := new(summary)
	if fn != nil && fn.Pkg() != nil {
		c.pass.ImportObjectFact(fn, s)
	}
	return s
}

// trapsOf returns the traps that a call of fn meets.
func (c *checker) trapsOf(fn *types.Func) []trap {
	if t, ok := knownTrap(fn); ok {
		return []trap{t}
	}
	traps := slices.Clone(c.summaryOf(fn).Traps)
	for i := range traps {
		traps[i].Via = append([]string{shortName(fn)}, traps[i].Via...)
	}
	return traps
}

// summarise fills in the summary of each function of the package, and exports those that say something.
func (c *checker) summarise() {
	var decls []inspector.Cursor
	var fns []*types.Func
	for cur := range c.root.Preorder((*ast.FuncDecl)(nil)) {
		decl, _ := cur.Node().(*ast.FuncDecl)
		if fn, ok := c.info.Defs[decl.Name].(*types.Func); ok {
			decls, fns = append(decls, cur), append(fns, fn)
			c.summaries[fn] = new(summary)
		}
	}
	// A function may call one that comes later, or itself, so each round repeats until it adds nothing.
	// Steps come first, since what is inside a step is no trap.
	for _, add := range []func(inspector.Cursor, *types.Func) bool{c.addSteps, c.addStored, c.addTraps} {
		for grew := true; grew; {
			grew = false
			for i, decl := range decls {
				grew = add(decl, fns[i]) || grew
			}
		}
	}
	for _, fn := range fns {
		if s := c.summaries[fn]; len(s.Traps)+len(s.Steps)+len(s.Stored) > 0 {
			c.pass.ExportObjectFact(fn, s)
		}
	}
}

func (c *checker) addTraps(decl inspector.Cursor, fn *types.Func) (grew bool) {
	if isWorkflow(fn.Signature()) {
		return false
	}
	s := c.summaries[fn]
	for _, f := range c.findTraps(decl) {
		if c.concernsCallers(f.Kind) && !slices.ContainsFunc(s.Traps, func(t trap) bool { return t.Kind == f.Kind }) {
			s.Traps = append(s.Traps, f.trap)
			grew = true
		}
	}
	return grew
}

// concernsCallers reports whether a trap in this package is worth a report in another. Libraries
// use maps, goroutines and settings for caches and the like, which seldom change what they return.
func (c *checker) concernsCallers(k kind) bool {
	isLibrary := c.pass.Module != nil && c.pass.Module.Version != ""
	return !isLibrary || slices.Contains([]kind{clock, random, timer, unsorted}, k)
}

// addSteps finds the function parameters that are used in a step, as in a wrapper around engine.Step.
func (c *checker) addSteps(decl inspector.Cursor, fn *types.Func) (grew bool) {
	s := c.summaries[fn]
	for i, param := range slices.Collect(fn.Signature().Params().Variables()) {
		if _, ok := param.Type().Underlying().(*types.Signature); !ok || slices.Contains(s.Steps, i) {
			continue
		}
		for cur := range decl.Preorder((*ast.Ident)(nil)) {
			if name, _ := cur.Node().(*ast.Ident); c.info.Uses[name] == param && slices.ContainsFunc(slices.Collect(cur.Enclosing()), c.isStepArgument) {
				s.Steps = append(s.Steps, i)
				grew = true
				break
			}
		}
	}
	return grew
}

// addStored finds the type parameters that become part of a stored value, as in a wrapper around engine.NewEffect.
func (c *checker) addStored(decl inspector.Cursor, fn *types.Func) (grew bool) {
	s, own := c.summaries[fn], fn.Signature().TypeParams()
	if own.Len() == 0 {
		return false
	}
	for _, stored := range c.storedTypes(decl) {
		for _, param := range c.inspectValue(stored).params {
			if i := param.Index(); i < own.Len() && own.At(i) == param && !slices.Contains(s.Stored, i) {
				s.Stored = append(s.Stored, i)
				grew = true
			}
		}
	}
	return grew
}

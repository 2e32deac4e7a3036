package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A finding is a trap, and the place in a function that leads to it.
type finding struct {
	trap

	pos token.Pos
}

// bodyScan goes through the code that runs when one function is called.
type bodyScan struct {
	*checker

	fn      inspector.Cursor
	entered map[ast.Node]bool
	found   []finding
}

// findTraps returns the traps in a function and in the helpers that it calls, apart from those that are silenced.
func (c *checker) findTraps(fn inspector.Cursor) []finding {
	s := &bodyScan{checker: c, fn: fn, entered: map[ast.Node]bool{}}
	s.enter(fn)
	return s.found
}

func (s *bodyScan) enter(fn inspector.Cursor) {
	if s.entered[fn.Node()] {
		return
	}
	s.entered[fn.Node()] = true
	for child := range fn.Children() {
		if _, ok := child.Node().(*ast.BlockStmt); ok {
			child.Inspect(nil, s.visit)
		}
	}
}

// visit reports whether to go on into the node.
func (s *bodyScan) visit(cur inspector.Cursor) bool {
	if kind, _ := cur.ParentEdge(); kind == edge.CommClause_Comm {
		return false // one report covers a select and its cases
	}
	switch n := cur.Node().(type) {
	case *ast.FuncLit:
		if name, ok := assignedTo(cur).(*ast.Ident); !ok || s.closures[s.info.ObjectOf(name)] != cur {
			s.useClosure(cur, cur)
		}
		return false
	case *ast.Ident:
		s.useName(cur, s.info.Uses[n])
	case *ast.GoStmt:
		s.add(cur, trap{Kind: goroutine, What: "a go statement"})
		return false
	case *ast.SelectStmt:
		s.add(cur, trap{Kind: channel, What: "a select statement"})
	case *ast.SendStmt:
		s.add(cur, trap{Kind: channel, What: "a send on a channel"})
	case *ast.UnaryExpr:
		if call, ok := n.X.(*ast.CallExpr); n.Op == token.ARROW && (!ok || s.calleeName(call) != "time.After") {
			s.add(cur, trap{Kind: channel, What: "a receive from a channel"})
		}
	case *ast.RangeStmt:
		switch underlying(s.info.TypeOf(n.X)).(type) {
		case *types.Chan:
			s.add(cur, trap{Kind: channel, What: "a range over a channel"})
		case *types.Map:
			s.addOrder(cur, trap{Kind: mapOrder, What: "a range over a map"}, s.orderOfLoop(cur, n))
		}
	}
	return true
}

func (s *bodyScan) useName(name inspector.Cursor, obj types.Object) {
	switch obj := obj.(type) {
	case *types.Func:
		s.useFunction(name, obj.Origin())
	case *types.Var:
		if lit, ok := s.closures[obj]; ok {
			s.useClosure(name, lit)
		} else if obj.Name() == "Reader" && obj.Pkg().Path() == "crypto/rand" {
			s.add(name, trap{Kind: random, What: "rand.Reader"})
		}
	}
}

// runsHere reports whether a function that is called, or passed on, runs as part of the code around it.
func (s *bodyScan) runsHere(use inspector.Cursor, sig *types.Signature) bool {
	if isWorkflow(sig) {
		return false // it is checked by itself
	}
	return isCalled(use) || !looksLikeStep(sig) && !s.isStepArgument(use)
}

func (s *bodyScan) useClosure(use, lit inspector.Cursor) {
	if s.runsHere(use, s.signature(lit.Node())) {
		s.enter(lit)
	}
}

func (s *bodyScan) useFunction(name inspector.Cursor, fn *types.Func) {
	use := wholeName(name)
	if !s.runsHere(use, fn.Signature()) {
		return
	}
	for _, t := range s.trapsOf(fn) {
		switch {
		case t.Kind != unsorted:
			s.add(use, t)
		case isCalled(use):
			s.addOrder(use, t, s.orderOfValue(use.Parent()))
		}
	}
	if s.isSharedGenerator(use, fn) {
		s.add(use, trap{Kind: random, What: shortName(fn) + " on a shared generator"})
	}
}

// isSharedGenerator reports whether fn is a method of a *rand.Rand that outlives the call: one in a global or a field.
// A local one is as repeatable as its seed.
func (s *bodyScan) isSharedGenerator(use inspector.Cursor, fn *types.Func) bool {
	method, ok := use.Node().(*ast.SelectorExpr)
	recv := fn.Signature().Recv()
	if !ok || recv == nil || !isNamed(deref(recv.Type()), "math/rand", "Rand") && !isNamed(deref(recv.Type()), "math/rand/v2", "Rand") {
		return false
	}
	v := s.rootVariable(method.X)
	return v != nil && (v.Kind() == types.PackageVar || v.Kind() == types.RecvVar)
}

func (s *bodyScan) addOrder(cur inspector.Cursor, t trap, o order) {
	if o == hidden {
		return
	}
	leftToCaller := o == returned && enclosingFunction(cur) == s.fn
	if leftToCaller {
		t.Kind = unsorted
	} else if !isWorkflow(s.signature(s.fn.Node())) {
		t.Kind = mapOrder // no sorting by the caller can mend it
	}
	s.add(cur, t)
}

func (s *bodyScan) add(cur inspector.Cursor, t trap) {
	if pos := cur.Node().Pos(); !s.isSilenced(pos) && !s.isOnlyLogged(cur, t) && !s.isInBegunStep(cur) {
		s.found = append(s.found, finding{t, pos})
	}
}

// isInBegunStep reports whether a node lies between a call of BeginStep and its function's last Complete or Fail, and so is that step's work.
func (s *bodyScan) isInBegunStep(cur inspector.Cursor) (begun bool) {
	at := cur.Node().Pos()
	for fn := range cur.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		for c := range fn.Preorder((*ast.CallExpr)(nil)) {
			call, _ := c.Node().(*ast.CallExpr)
			callee := s.callee(call)
			if callee == nil {
				continue
			}
			switch name := shortName(callee.Origin()); {
			case name == "engine.BeginStep" && call.End() <= at:
				begun = true
			case name != "engine.BegunStep.Complete" && name != "engine.BegunStep.Fail":
			case begun && call.End() > at:
				return true
			}
		}
		break
	}
	return false
}

// isOnlyLogged reports whether the trap is a value that goes straight into a log line.
func (s *bodyScan) isOnlyLogged(cur inspector.Cursor, t trap) bool {
	if slices.Contains([]kind{timer, goroutine, channel}, t.Kind) {
		return false
	}
	for e := range cur.Enclosing() {
		if _, ok := e.Node().(ast.Stmt); ok {
			break
		}
		if call, _ := argumentOf(e); call != nil && logs(s.callee(call)) {
			return true
		}
	}
	return false
}

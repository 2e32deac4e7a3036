package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// isStepArgument reports whether the expression is passed to a call that runs it as a step.
func (c *checker) isStepArgument(e inspector.Cursor) bool {
	call, i := argumentOf(e)
	return call != nil && slices.Contains(c.summaryOf(c.callee(call)).Steps, i)
}

// checkStepsAndBranches reports what steps and branches wrongly share with the code around them.
func (c *checker) checkStepsAndBranches() {
	for arg := range c.root.Preorder((*ast.FuncLit)(nil), (*ast.Ident)(nil)) {
		call, _ := argumentOf(arg)
		lit, ok := c.closure(arg)
		switch {
		case call == nil || !ok:
		case c.isStepArgument(arg):
			c.checkStep(lit, nil)
		case startsBranch(c.callee(call)):
			c.checkBranch(lit)
		}
	}
}

// checkStep checks a step's function, or a closure that those in callers lead to from one.
func (c *checker) checkStep(lit inspector.Cursor, callers []ast.Node) {
	if slices.Contains(callers, lit.Node()) {
		return
	}
	callers = append(callers, lit.Node())
	isOuter := func(v *types.Var) bool {
		return v != nil && v.Name() != "_" && !slices.ContainsFunc(callers, func(fn ast.Node) bool { return within(v.Pos(), fn) })
	}
	for cur := range lit.Preorder() {
		for _, target := range c.setBy(cur.Node()) {
			if isOuter(c.rootVariable(target)) {
				c.reportf(target.Pos(), "this step sets %s, which is outside it, and replay does not run the step: return the value from the step",
					types.ExprString(target))
			}
		}
		if w := c.contextUse(cur); w != nil && isOuter(c.rootVariable(w)) {
			c.reportf(w.Pos(), "%s is used inside a step, which blocks the run: make the call before or after the step", types.ExprString(w))
		}
		if called, ok := c.closure(cur); ok && !within(called.Node().Pos(), lit.Node()) {
			c.checkStep(called, callers)
		}
	}
}

func (c *checker) checkBranch(lit inspector.Cursor) {
	lit.Inspect(nil, func(cur inspector.Cursor) bool {
		if w := c.contextUse(cur); w != nil {
			if v := c.rootVariable(w); v != nil && !within(v.Pos(), lit.Node()) {
				c.reportf(w.Pos(), "%s belongs to another branch, which blocks the run: use the *engine.Context that this branch is given", types.ExprString(w))
			}
		}
		return !c.isStepArgument(cur)
	})
}

// contextUse returns the node if it is a *engine.Context that may be used for a durable call.
func (c *checker) contextUse(cur inspector.Cursor) ast.Expr {
	e, ok := cur.Node().(ast.Expr)
	if !ok || !c.info.Types[e].IsValue() || !isContext(c.info.TypeOf(e)) {
		return nil
	}
	if method, ok := cur.Parent().Node().(*ast.SelectorExpr); ok && slices.Contains(safeAnywhere, method.Sel.Name) {
		return nil
	}
	return e
}

// setBy returns what a statement or a call writes to.
func (c *checker) setBy(n ast.Node) (targets []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.RangeStmt:
		return []ast.Expr{n.Key, n.Value}
	case *ast.CallExpr:
		if slices.Contains([]string{"clear", "copy", "delete", "maps.Copy"}, c.calleeName(n)) {
			return n.Args[:1]
		}
		// Other functions often take a pointer only to read through it.
		if fn := c.callee(n); fn != nil && slices.Contains([]string{"Scan", "Decode", "Unmarshal"}, fn.Name()) {
			for _, arg := range n.Args {
				if address, ok := arg.(*ast.UnaryExpr); ok && address.Op == token.AND {
					targets = append(targets, address.X)
				}
			}
		}
	}
	return targets
}

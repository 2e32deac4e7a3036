package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// order says what becomes of a map's order. A greater value is worse.
type order int

const (
	hidden   order = iota // nothing depends on it
	returned              // it is the order of the function's result
	exposed               // the code may depend on it
)

var (
	sortsInPlace = []string{
		"slices.Sort", "slices.SortFunc", "slices.SortStableFunc",
		"sort.Float64s", "sort.Ints", "sort.Slice", "sort.SliceStable", "sort.Sort", "sort.Stable", "sort.Strings",
	}
	ignoresOrder = []string{
		"len", "cap", "maps.Collect", "maps.Insert", "slices.Contains", "slices.ContainsFunc", "slices.Max", "slices.Min",
		"slices.Sorted", "slices.SortedFunc", "slices.SortedStableFunc",
	}
	keepsOrder = []string{"append", "slices.AppendSeq", "slices.Clone", "slices.Collect", "slices.Concat", "slices.Values"}
)

// orderOfValue follows a slice or an iterator that is in a map's order to where it is used.
func (c *checker) orderOfValue(value inspector.Cursor) order {
	if call, _ := argumentOf(value); call != nil {
		switch name := c.calleeName(call); {
		case slices.Contains(ignoresOrder, name), logs(c.callee(call)):
			return hidden
		case c.passesOrderOn(call):
			return c.orderOfValue(value.Parent())
		}
	}
	if target := assignedTo(value); target != nil {
		return c.orderOfVariable(target, value.Parent())
	}
	switch parent := value.Parent().Node().(type) {
	case *ast.RangeStmt:
		return c.orderOfLoop(value.Parent(), parent)
	case *ast.ReturnStmt:
		return returned
	}
	return exposed
}

func (c *checker) passesOrderOn(call *ast.CallExpr) bool {
	return c.info.Types[call.Fun].IsType() || slices.Contains(keepsOrder, c.calleeName(call))
}

// orderOfVariable follows a variable or a field that a statement has filled in a map's order, until it is sorted.
func (c *checker) orderOfVariable(target ast.Expr, filled inspector.Cursor) order {
	v, text := c.rootVariable(target), types.ExprString(target)
	if v == nil {
		return exposed
	}
	fn, worst := enclosingFunction(filled), hidden
	for use := range fn.Preorder(target) {
		e, _ := use.Node().(ast.Expr)
		if kind, _ := use.ParentEdge(); kind == edge.AssignStmt_Lhs || e.Pos() < filled.Node().End() || c.rootVariable(e) != v || types.ExprString(e) != text {
			continue
		}
		if c.isSorted(use) {
			return worst
		}
		if !c.isExtended(use, text) {
			worst = max(worst, c.orderOfValue(use))
		}
	}
	switch _, isVariable := target.(*ast.Ident); {
	case !isVariable || !within(v.Pos(), fn.Node()):
		return exposed // code elsewhere can see it
	case v.Kind() == types.ResultVar:
		return max(worst, returned)
	}
	return worst
}

// isSorted reports whether the value is sorted in place here, as in sort.Sort(byName(value)).
func (c *checker) isSorted(value inspector.Cursor) bool {
	call, _ := argumentOf(value)
	if call == nil {
		return false
	}
	name := c.calleeName(call)
	return slices.Contains(sortsInPlace, name) || (name == "sort.Reverse" || c.info.Types[call.Fun].IsType()) && c.isSorted(value.Parent())
}

// isExtended reports whether the value is the x of x = append(x, ...).
func (c *checker) isExtended(value inspector.Cursor, text string) bool {
	call, _ := argumentOf(value)
	if call == nil || !c.passesOrderOn(call) {
		return false
	}
	target := assignedTo(value.Parent())
	return target != nil && types.ExprString(target) == text
}

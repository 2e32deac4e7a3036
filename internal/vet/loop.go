package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// loopScan decides whether a loop does the same in whatever order its rounds come.
// It accepts a few kinds of statement that are known to, and takes any other to depend on the order.
type loopScan struct {
	*checker

	loop      *ast.RangeStmt
	key       types.Object      // the map's key, which differs in each round; or nil
	depends   bool              // on the order
	stops     bool              // it may end early, other than with an error
	collected []ast.Expr        // the slices that it fills
	totals    map[string]bool   // what it builds up over the rounds, those slices included
	reads     map[string]bool   // what it reads, other than to build it up
	constants map[string]string // the one constant that each variable, or "return", is given
}

// orderOfLoop says what becomes of the order of a loop over a map, or over something in a map's order.
func (c *checker) orderOfLoop(cur inspector.Cursor, loop *ast.RangeStmt) order {
	if loop.Key == nil {
		return hidden
	}
	s := &loopScan{checker: c, loop: loop, totals: map[string]bool{}, reads: map[string]bool{}, constants: map[string]string{}}
	if key, ok := loop.Key.(*ast.Ident); ok {
		if _, isSlice := underlying(c.info.TypeOf(loop.X)).(*types.Slice); isSlice {
			s.totals[key.Name] = key.Name != "_" // an index counts the rounds
		} else {
			s.key = c.info.ObjectOf(key)
		}
	}
	cur.ChildAt(edge.RangeStmt_Body, -1).Inspect(nil, s.visit)

	for total, is := range s.totals {
		s.depends = s.depends || is && (s.stops || s.reads[total])
	}
	if s.depends || loop.Tok == token.ASSIGN {
		return exposed
	}
	worst := hidden
	for _, slice := range s.collected {
		worst = max(worst, c.orderOfVariable(slice, cur))
	}
	return worst
}

func (s *loopScan) visit(cur inspector.Cursor) bool {
	switch n := cur.Node().(type) {
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			s.assign(target, n.Tok, n.Rhs[min(i, len(n.Rhs)-1)])
		}
	case *ast.IncDecStmt:
		s.assign(n.X, token.ADD_ASSIGN, nil)
	case *ast.IfStmt:
		return !s.keepsExtreme(n)
	case *ast.ExprStmt:
		call, ok := n.X.(*ast.CallExpr)
		if ok && logs(s.callee(call)) {
			return false
		}
		s.depends = s.depends || !ok || !s.isHarmlessStatement(call)
		s.read(n.X)
	case *ast.ReturnStmt:
		s.leave(n)
	case *ast.BranchStmt:
		s.stops = s.stops || s.endsLoop(cur, n)
	case *ast.GoStmt, *ast.DeferStmt, *ast.SendStmt:
		s.depends = true
	case ast.Expr: // a condition, or the like
		s.read(n)
		return false
	default:
		return true
	}
	return false
}

// endsLoop reports whether a break, a continue or a goto may skip the rounds that are left.
func (s *loopScan) endsLoop(cur inspector.Cursor, n *ast.BranchStmt) bool {
	if n.Label != nil || n.Tok != token.BREAK {
		return n.Label != nil
	}
	for broken := range cur.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil)) {
		return broken.Node() == s.loop
	}
	return true
}

func (s *loopScan) isHarmlessStatement(call *ast.CallExpr) bool {
	name := s.calleeName(call)
	return name == "delete" || name == "panic" || name == "maps.Copy" || slices.Contains(sortsInPlace, name)
}

// assign takes note of target = value, or target += value and the like.
func (s *loopScan) assign(target ast.Expr, op token.Token, value ast.Expr) {
	text := types.ExprString(target)
	index, _ := target.(*ast.IndexExpr)
	inMap := index != nil && s.isMap(index.X)
	call, _ := value.(*ast.CallExpr)
	var builtin string // of target = builtin(target, ...)
	if call != nil && len(call.Args) > 0 && types.ExprString(call.Args[0]) == text {
		builtin = s.calleeName(call)
	}
	sum, _ := value.(*ast.BinaryExpr)

	switch {
	case s.isOwnedByRound(target):
		s.read(value)
	case builtin == "append":
		s.collect(target, call.Args[1:]...)
	case builtin == "min", builtin == "max":
		s.totals[text] = true
		s.read(call.Args[1:]...)
	case op != token.ASSIGN:
		s.addUp(target, op, value)
	case sum != nil && types.ExprString(sum.X) == text:
		s.addUp(target, sum.Op, sum.Y)
	case inMap:
		s.totals["len("+types.ExprString(index.X)+")"] = true
		s.read(index.Index, value)
	case s.isConstant(value):
		s.setConstant(text, types.ExprString(value))
	case index != nil:
		s.collect(index.X, value)
	default:
		s.depends = true
	}
}

// isOwnedByRound reports whether no other round writes to the target: it is declared in the loop, or indexed by the key.
func (s *loopScan) isOwnedByRound(target ast.Expr) bool {
	if v := s.rootVariable(target); types.ExprString(target) == "_" || v != nil && within(v.Pos(), s.loop) {
		return true
	}
	switch e := target.(type) {
	case *ast.SelectorExpr:
		return s.isOwnedByRound(e.X)
	case *ast.IndexExpr:
		if key, ok := e.Index.(*ast.Ident); ok && s.key != nil && s.info.Uses[key] == s.key {
			s.totals["len("+types.ExprString(e.X)+")"] = true
			return true
		}
		return s.isOwnedByRound(e.X)
	}
	return false
}

func (s *loopScan) collect(slice ast.Expr, values ...ast.Expr) {
	s.collected = append(s.collected, slice)
	s.totals[types.ExprString(slice)] = true
	s.read(values...)
}

// addUp accepts integers and booleans. Strings join in order, and floats round differently in each.
func (s *loopScan) addUp(target ast.Expr, op token.Token, value ast.Expr) {
	basic, ok := underlying(s.info.TypeOf(target)).(*types.Basic)
	commutes := slices.Contains([]string{"+", "-", "*", "|", "&", "^", "||", "&&"}, strings.TrimSuffix(op.String(), "="))
	s.depends = s.depends || !ok || basic.Info()&(types.IsInteger|types.IsBoolean) == 0 || !commutes
	s.totals[types.ExprString(target)] = true
	s.read(value)
}

// keepsExtreme accepts if v > best { best = v }.
func (s *loopScan) keepsExtreme(n *ast.IfStmt) bool {
	test, ok := n.Cond.(*ast.BinaryExpr)
	if !ok || n.Init != nil || n.Else != nil || len(n.Body.List) != 1 || !slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, test.Op) {
		return false
	}
	set, ok := n.Body.List[0].(*ast.AssignStmt)
	if !ok || set.Tok != token.ASSIGN || len(set.Lhs) != 1 {
		return false
	}
	best, v := types.ExprString(set.Lhs[0]), types.ExprString(set.Rhs[0])
	if x, y := types.ExprString(test.X), types.ExprString(test.Y); (x != best || y != v) && (x != v || y != best) {
		return false
	}
	s.totals[best] = true
	s.read(set.Rhs[0])
	return true
}

// leave accepts a return of constants, as in a search, or of an error. Whether there is an error does not depend on the order.
func (s *loopScan) leave(n *ast.ReturnStmt) {
	var constants []string
	fails := false
	for _, result := range n.Results {
		s.read(result)
		switch {
		case s.isConstant(result):
			constants = append(constants, types.ExprString(result))
		case types.AssignableTo(s.info.TypeOf(result), types.Universe.Lookup("error").Type()):
			fails = true
		default:
			s.depends = true
		}
	}
	if !fails {
		s.stops = true
		s.setConstant("return", strings.Join(constants, ", "))
	}
}

func (s *loopScan) setConstant(target, value string) {
	if earlier, ok := s.constants[target]; ok && earlier != value {
		s.depends = true
	}
	s.constants[target] = value
}

func (s *loopScan) isConstant(e ast.Expr) bool {
	literal, ok := e.(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0 || s.info.Types[e].Value != nil || s.info.Types[e].IsNil()
}

func (s *loopScan) isMap(e ast.Expr) bool {
	_, ok := underlying(s.info.TypeOf(e)).(*types.Map)
	return ok
}

// read takes note of what expressions read, and of any call in them that does more than compute a value.
func (s *loopScan) read(exprs ...ast.Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for n := range ast.Preorder(e) {
			if part, ok := n.(ast.Expr); ok {
				s.reads[types.ExprString(part)] = true
			}
			if call, ok := n.(*ast.CallExpr); ok && s.hasSideEffect(call) {
				s.depends = true
			}
		}
	}
}

// hasSideEffect reports whether a call may be durable, or writes to a stream. Other named functions are taken to only compute.
func (s *loopScan) hasSideEffect(call *ast.CallExpr) bool {
	fn := s.callee(call)
	if fn == nil {
		return s.calleeName(call) == "" && !s.info.Types[call.Fun].IsType() // a function value, which may hold w
	}
	if strings.HasPrefix(fn.Name(), "Write") || strings.HasPrefix(fn.Name(), "Fprint") {
		return true
	}
	recv := fn.Signature().Recv()
	return recv != nil && holdsContext(recv.Type()) || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		return isContext(s.info.TypeOf(arg)) || holdsContext(s.info.TypeOf(arg))
	})
}

// holdsContext reports whether t is a struct with a *engine.Context in it.
func holdsContext(t types.Type) bool {
	fields, ok := underlying(deref(t)).(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return isContext(f.Type()) })
}

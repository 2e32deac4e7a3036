package vet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// callee returns the function or method that a call names. It is nil for a builtin, a conversion or a function value.
func (c *checker) callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(c.info, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// calleeName returns a name such as "slices.Sort", "(*os.File).Read" or "append", or "" if the call has none.
func (c *checker) calleeName(call *ast.CallExpr) string {
	switch obj := typeutil.Callee(c.info, call).(type) {
	case *types.Func:
		return obj.Origin().FullName()
	case *types.Builtin:
		return obj.Name()
	}
	return ""
}

// shortName returns a name such as "time.Now" or "sql.DB.Query".
func shortName(fn *types.Func) string {
	name := fn.Name()
	if recv := fn.Signature().Recv(); recv != nil {
		if named, ok := deref(recv.Type()).(*types.Named); ok {
			name = named.Obj().Name() + "." + name
		}
	}
	if fn.Pkg() == nil {
		return name
	}
	return fn.Pkg().Name() + "." + name
}

// signature returns the type of a function's declaration or literal.
func (c *checker) signature(fn ast.Node) *types.Signature {
	var t types.Type
	switch fn := fn.(type) {
	case *ast.FuncDecl:
		t = c.info.Defs[fn.Name].Type()
	case *ast.FuncLit:
		t = c.info.TypeOf(fn)
	}
	sig, _ := t.(*types.Signature)
	return sig
}

// rootVariable returns the x of x, x.field, x[i], *x and the like, or nil.
func (c *checker) rootVariable(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := c.info.ObjectOf(e).(*types.Var)
		return v
	case *ast.SelectorExpr:
		if c.info.Selections[e] == nil { // a name in another package
			return c.rootVariable(e.Sel)
		}
		return c.rootVariable(e.X)
	case *ast.IndexExpr:
		return c.rootVariable(e.X)
	case *ast.SliceExpr:
		return c.rootVariable(e.X)
	case *ast.StarExpr:
		return c.rootVariable(e.X)
	}
	return nil
}

// findClosures notes each local variable that is given a function literal, and never another function.
// Such a literal counts where the variable is used, which may be in a step or outside one.
func (c *checker) findClosures() {
	c.closures = map[types.Object]inspector.Cursor{}
	assignments := map[types.Object]int{}
	for cur := range c.root.Preorder((*ast.AssignStmt)(nil), (*ast.ValueSpec)(nil)) {
		for value := range cur.Children() {
			name, ok := assignedTo(value).(*ast.Ident)
			if !ok {
				continue
			}
			v := c.rootVariable(name)
			if v == nil || v.Kind() != types.LocalVar {
				continue
			}
			assignments[v]++
			if _, ok := value.Node().(*ast.FuncLit); ok && assignments[v] == 1 {
				c.closures[v] = value
			} else {
				delete(c.closures, v)
			}
		}
	}
}

// closure returns the function literal that an expression is, or that it names.
func (c *checker) closure(e inspector.Cursor) (inspector.Cursor, bool) {
	switch n := e.Node().(type) {
	case *ast.FuncLit:
		return e, true
	case *ast.Ident:
		lit, ok := c.closures[c.info.Uses[n]]
		return lit, ok
	}
	return e, false
}

// assignedTo returns where an assignment or a declaration puts the value, or nil if the value is in neither.
func assignedTo(value inspector.Cursor) ast.Expr {
	kind, i := value.ParentEdge()
	switch parent := value.Parent().Node().(type) {
	case *ast.AssignStmt:
		if kind == edge.AssignStmt_Rhs {
			return parent.Lhs[i]
		}
	case *ast.ValueSpec:
		if kind == edge.ValueSpec_Values {
			return parent.Names[i]
		}
	}
	return nil
}

// argumentOf returns the call that the expression is an argument of, or nil.
func argumentOf(e inspector.Cursor) (call *ast.CallExpr, index int) {
	kind, index := e.ParentEdge()
	if kind == edge.CallExpr_Args {
		call, _ = e.Parent().Node().(*ast.CallExpr)
	}
	return call, index
}

// isCalled reports whether the expression is the function of a call.
func isCalled(e inspector.Cursor) bool {
	kind, _ := e.ParentEdge()
	return kind == edge.CallExpr_Fun
}

// wholeName goes from the f of (pkg.f[T]) to all of it.
func wholeName(name inspector.Cursor) inspector.Cursor {
	switch kind, _ := name.ParentEdge(); kind {
	case edge.SelectorExpr_Sel, edge.IndexExpr_X, edge.IndexListExpr_X, edge.ParenExpr_X:
		return wholeName(name.Parent())
	default:
		return name
	}
}

// enclosingFunction returns the innermost function around a node.
func enclosingFunction(cur inspector.Cursor) inspector.Cursor {
	for fn := range cur.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return cur
}

func within(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }

func deref(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	return types.Unalias(t)
}

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

// underlying is Type.Underlying, except that it sees the map in a type parameter such as M ~map[K]V.
func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	if constraint, ok := t.Underlying().(*types.Interface); ok && constraint.NumEmbeddeds() == 1 {
		if union, ok := constraint.EmbeddedType(0).(*types.Union); ok {
			return underlying(union.Term(0).Type())
		}
		return underlying(constraint.EmbeddedType(0))
	}
	return t.Underlying()
}

package api

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

// list writes packages as Go with no bodies, a file for each. It holds what they export, and
// the module's other types that a caller can reach through that, such as the one behind an alias.
func list(t *testing.T, public []*types.Package) *txtar.Archive {
	l := lister{sections: map[*types.Package]*section{}}
	for _, pkg := range public {
		for _, name := range pkg.Scope().Names() {
			if obj := pkg.Scope().Lookup(name); obj.Exported() {
				l.add(obj)
			}
		}
	}
	archive := &txtar.Archive{Comment: []byte("Towpath's public Go API. `make api` writes this file; see doc.go.\n\n")}
	for pkg, s := range l.sections {
		text := "package " + pkg.Name() + "\n\n"
		for _, imported := range slices.Sorted(maps.Keys(s.imports)) {
			text += fmt.Sprintf("import %q\n", imported)
		}
		for _, name := range slices.Sorted(maps.Keys(s.declarations)) {
			text += s.declarations[name] + "\n"
		}
		formatted, err := format.Source([]byte(text))
		require.NoError(t, err, text)
		archive.Files = append(archive.Files, txtar.File{Name: pkg.Path(), Data: append(formatted, '\n')})
	}
	slices.SortFunc(archive.Files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
	return archive
}

type lister struct {
	sections map[*types.Package]*section
}

type section struct {
	lister

	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string
}

func (l lister) add(obj types.Object) {
	if obj.Pkg() == nil || !strings.HasPrefix(obj.Pkg().Path(), module+"/") {
		return
	}
	s := l.sections[obj.Pkg()]
	if s == nil {
		s = &section{l, obj.Pkg(), map[string]bool{}, map[string]string{}}
		l.sections[obj.Pkg()] = s
	}
	if _, listed := s.declarations[obj.Name()]; !listed {
		s.declarations[obj.Name()] = "" // a type may lead back to itself
		s.declarations[obj.Name()] = s.declare(obj)
	}
}

func (s *section) declare(obj types.Object) string {
	switch obj := obj.(type) {
	case *types.Const:
		if basic, ok := obj.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return fmt.Sprintf("const %s = %s", obj.Name(), obj.Val().ExactString())
		}
		return fmt.Sprintf("const %s %s = %s", obj.Name(), s.spell(obj.Type()), obj.Val().ExactString())
	case *types.Func:
		if obj.Signature().TypeParams().Len() > 0 { // the type checker insists on a body
			return "func " + obj.Name() + s.signature(obj) + " {}"
		}
		return "func " + obj.Name() + s.signature(obj)
	case *types.TypeName:
		if named, ok := obj.Type().(*types.Named); ok {
			return s.declareType(named)
		}
		return fmt.Sprintf("type %s = %s", obj.Name(), s.spell(types.Unalias(obj.Type())))
	default:
		return fmt.Sprintf("var %s %s", obj.Name(), s.spell(obj.Type()))
	}
}

func (s *section) declareType(named *types.Named) string {
	var members []string
	var body string
	switch under := named.Underlying().(type) {
	case *types.Struct:
		hidden := false
		for i := range under.NumFields() {
			field := under.Field(i)
			if !field.Exported() {
				hidden = true
				continue
			}
			member := s.spell(field.Type())
			if !field.Embedded() {
				member = field.Name() + " " + member
			}
			if tag := under.Tag(i); tag != "" {
				member += " `" + tag + "`"
			}
			members = append(members, member)
		}
		if hidden { // all that a caller can tell of them is whether they allow ==
			members = append(members, map[bool]string{true: "_ int", false: "_ []int"}[types.Comparable(under)])
		}
		body = "struct"
	case *types.Interface:
		for method := range under.Methods() {
			members = append(members, method.Name()+s.signature(method))
		}
		body = "interface"
	}
	if body == "" {
		body = s.spell(named.Underlying())
	} else {
		body += " {\n" + strings.Join(members, "\n") + "\n}"
	}

	var methods []string
	for method := range named.Methods() {
		if method.Exported() || s.seals(method) {
			methods = append(methods, fmt.Sprintf("\nfunc (%s) %s%s", s.spell(method.Signature().Recv().Type()), method.Name(), s.signature(method)))
		}
	}
	slices.Sort(methods)
	return fmt.Sprintf("\ntype %s %s%s\n", s.spell(named), body, strings.Join(methods, ""))
}

// seals reports whether an unexported method is how a type comes to be an exported interface, as an option is.
func (s *section) seals(method *types.Func) bool {
	return slices.ContainsFunc(s.pkg.Scope().Names(), func(name string) bool {
		obj := s.pkg.Scope().Lookup(name)
		if !obj.Exported() || !types.IsInterface(obj.Type()) {
			return false
		}
		found, _, _ := types.LookupFieldOrMethod(obj.Type(), false, s.pkg, method.Name())
		return found != nil
	})
}

func (s *section) signature(fn *types.Func) string {
	if !fn.Exported() {
		return "()"
	}
	return strings.TrimPrefix(s.spell(fn.Type()), "func")
}

func (s *section) spell(t types.Type) string {
	s.reach(t)
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == s.pkg {
			return ""
		}
		s.imports[pkg.Path()] = true
		return pkg.Name()
	})
}

// reach adds the named types inside t.
func (l lister) reach(t types.Type) {
	switch t := t.(type) {
	case *types.Named:
		l.add(t.Obj())
		for argument := range t.TypeArgs().Types() {
			l.reach(argument)
		}
	case *types.Alias:
		l.add(t.Obj())
	case *types.Signature:
		for _, tuple := range []*types.Tuple{t.Params(), t.Results()} {
			for v := range tuple.Variables() {
				l.reach(v.Type())
			}
		}
	case *types.Map:
		l.reach(t.Key())
		l.reach(t.Elem())
	case interface{ Elem() types.Type }:
		l.reach(t.Elem())
	}
}

func isPublic(pkg string) bool {
	return !slices.ContainsFunc(strings.Split(pkg, "/"), func(part string) bool {
		return part == "internal" || part == "cmd" || part == "examples" || part == "test"
	})
}

package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// checkValues reports the parts of stored values that would not come back from JSON.
func (c *checker) checkValues() {
	for pos, stored := range c.storedTypes(c.root) {
		for _, problem := range c.inspectValue(stored).problems {
			c.reportf(pos, "%s", problem)
		}
	}
}

// storedTypes yields each type argument under a node whose values the engine stores, and where it is given.
func (c *checker) storedTypes(under inspector.Cursor) iter.Seq2[token.Pos, types.Type] {
	return func(yield func(token.Pos, types.Type) bool) {
		for cur := range under.Preorder((*ast.Ident)(nil)) {
			name, _ := cur.Node().(*ast.Ident)
			args := c.info.Instances[name].TypeArgs
			fn, ok := c.info.Uses[name].(*types.Func)
			if !ok || args == nil {
				continue
			}
			for _, i := range c.summaryOf(fn.Origin()).Stored {
				if !yield(name.Pos(), args.At(i)) {
					return
				}
			}
		}
	}
}

// valueScan goes through a type as encoding/json would.
type valueScan struct {
	*checker

	seen     typeutil.Map
	problems []string
	params   []*types.TypeParam // those that it met, which are checked where they are filled in
}

func (c *checker) inspectValue(t types.Type) *valueScan {
	s := &valueScan{checker: c}
	s.visit(t, s.typeName(t))
	return s
}

func (s *valueScan) typeName(t types.Type) string {
	if _, ok := t.(*types.Struct); ok {
		return "struct{...}"
	}
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == s.pass.Pkg {
			return ""
		}
		return pkg.Name()
	})
}

func (s *valueScan) problemf(format string, args ...any) {
	s.problems = append(s.problems, fmt.Sprintf(format, args...))
}

// visit checks a type. Path says how it is reached, as in "Order.Items".
func (s *valueScan) visit(t types.Type, path string) {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		s.params = append(s.params, param)
		return
	}
	if s.encodesItself(t, path) {
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Chan, *types.Signature:
		s.problemf("JSON cannot hold %s, a channel or a function: leave it out, or tag the field `json:\"-\"`", path)
	case *types.Interface:
		if !u.Empty() {
			s.problemf("JSON cannot restore %s, an interface: use a concrete type, or a string for an error", path)
		}
	case *types.Struct:
		if s.seen.Set(t, true) == nil {
			s.visitFields(u, path)
		}
	case interface{ Elem() types.Type }: // a pointer, slice, array or map
		if _, named := types.Unalias(t).(*types.Named); !named || s.seen.Set(t, true) == nil {
			s.visit(u.Elem(), path)
		}
	}
}

// encodesItself reports whether t has a method that encoding/json uses in place of its fields.
func (s *valueScan) encodesItself(t types.Type, path string) bool {
	for _, name := range []string{"MarshalJSON", "MarshalText"} {
		method, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
		if _, ok := method.(*types.Func); !ok || types.IsInterface(t) {
			continue
		}
		if fields, ok := deref(t).Underlying().(*types.Struct); ok && len(index) > 1 {
			for i := range fields.NumFields() {
				if i != index[0] && !s.isLeftOut(fields, i) {
					s.problemf("JSON drops %s.%s, since the embedded %s encodes the whole struct: give the embedded field a name",
						path, fields.Field(i).Name(), fields.Field(index[0]).Name())
				}
			}
		}
		return true
	}
	return false
}

// isLeftOut reports whether a field is missing from the JSON on purpose, or holds no data.
func (s *valueScan) isLeftOut(fields *types.Struct, i int) bool {
	f := fields.Field(i)
	if named, ok := deref(f.Type()).(*types.Named); ok && named.Obj().Pkg() != nil {
		if path := named.Obj().Pkg().Path(); path == "sync" || !f.Exported() && strings.HasPrefix(path, "google.golang.org/protobuf/") {
			return true
		}
	}
	isProtobufCache := f.Name() == "sizeCache" || f.Name() == "unknownFields"
	return f.Name() == "_" || isProtobufCache || reflect.StructTag(fields.Tag(i)).Get("json") == "-" || f.Pkg() == s.pass.Pkg && s.isSilenced(f.Pos())
}

// A jsonField is a field that wants a key in a JSON object.
type jsonField struct {
	key, path string
	typ       types.Type
	rank      int // of those that want one key, the lowest has it; if that is a tie, none does
}

func (s *valueScan) visitFields(fields *types.Struct, path string) {
	all := s.flatten(fields, path, nil)
	for _, f := range all {
		rival := slices.IndexFunc(all, func(other jsonField) bool { return other.key == f.key && other.path != f.path && other.rank <= f.rank })
		if rival >= 0 {
			s.problemf("JSON drops %s, since %s also has the key %q: give it another in a json tag", f.path, all[rival].path, f.key)
		} else {
			s.visit(f.typ, f.path)
		}
	}
}

// flatten lists a struct's fields, with those of the structs that it embeds. Outer are the structs that embed it.
func (s *valueScan) flatten(fields *types.Struct, path string, outer []*types.Struct) (all []jsonField) {
	if slices.Contains(outer, fields) {
		return nil
	}
	var unexported []string
	for i := range fields.NumFields() {
		f := fields.Field(i)
		fieldPath := path + "." + f.Name()
		key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
		inner, isStruct := deref(f.Type()).Underlying().(*types.Struct)
		_, isPointer := types.Unalias(f.Type()).(*types.Pointer)
		embedsStruct := f.Embedded() && isStruct
		switch {
		case s.isLeftOut(fields, i):
		case !f.Exported() && (!embedsStruct || isPointer): // the decoder cannot set an unexported pointer
			unexported = append(unexported, f.Name())
		case embedsStruct && key == "":
			all = append(all, s.flatten(inner, fieldPath, append(outer, fields))...)
		default:
			rank := 2 * len(outer) // the shallowest wins, and then one with a tag
			if key == "" {
				rank++
			}
			all = append(all, jsonField{cmp.Or(key, f.Name()), fieldPath, f.Type(), rank})
		}
	}
	if len(unexported) > 0 {
		s.problemf("JSON drops what is unexported in %s (%s): export it, or tag it `json:\"-\"`", path, strings.Join(unexported, ", "))
	}
	return all
}

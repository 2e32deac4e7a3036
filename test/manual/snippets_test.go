package manual

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The backdrop declares what snippets take for granted, such as ctx and Order, and imports all that they may use.
const backdropFile = "testdata/backdrop.go"

var (
	snippet     = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$")
	declaration = regexp.MustCompile(`(?ms)^(?:func|type|var) (?:[^\n]*[({]\n.*?^[)}]|[^\n]*)\n`)
	// A snippet that begins with a file's name is one file of its page's program, as in the tutorial.
	fileName = regexp.MustCompile(`^// \w+\.go\n`)
)

func TestEveryGoSnippetCompiles(t *testing.T) {
	c := newCompiler(t)
	count := 0
	for path, text := range pages(t) {
		var program []string
		for _, at := range snippet.FindAllStringSubmatchIndex(text, -1) {
			count++
			source := text[at[2]:at[3]]
			if fileName.MatchString(source) {
				program = append(program, source)
				continue
			}
			assert.Empty(t, c.faults(source), "%s:%d", path, 1+strings.Count(text[:at[2]], "\n"))
		}
		assert.Empty(t, c.programFaults(program...), "the program in %s", path)
	}
	require.NotZero(t, count)
}

func TestAWrongSnippetDoesNotCompile(t *testing.T) {
	c := newCompiler(t)
	for source, fault := range map[string]string{
		"run, err := Fulfil.Start(ctx, e, order)\n":            "not enough arguments",
		"func f() { Fulfil.Handle(e, shop.charge) }\n":         "cannot use",
		"func f() {\n\tunused := 1\n}\n":                       "not used",
		"reconcile.Resolution{...}\n":                          "expected",
		"package main\n\nfunc main() { worker.Main(setup) }\n": "undefined: worker",
	} {
		assert.Contains(t, strings.Join(c.faults(source), "\n"), fault, source)
	}
}

func TestTheFilesOfAProgramAreCheckedTogether(t *testing.T) {
	c := newCompiler(t)
	const caller = "// main.go\npackage main\n\nfunc main() { charge(1) }\n"
	assert.Empty(t, c.programFaults(caller, "// bank.go\npackage main\n\nfunc charge(int) {}\n"))
	assert.Contains(t, strings.Join(c.programFaults(caller, "// bank.go\npackage main\n\nfunc charge() {}\n"), "\n"), "too many arguments")
}

type compiler struct {
	t        *testing.T
	importer types.Importer
	imports  []string
}

func newCompiler(t *testing.T) *compiler {
	c := &compiler{t: t}
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // so that the packages are compiled already
	}
	for _, spec := range c.backdrop(token.NewFileSet()).Imports {
		c.imports, args = append(c.imports, spec.Path.Value), append(args, strings.Trim(spec.Path.Value, `"`))
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		files[path] = file
	}
	c.importer = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	return c
}

func (c *compiler) backdrop(fset *token.FileSet) *ast.File {
	file, err := parser.ParseFile(fset, backdropFile, nil, 0)
	require.NoError(c.t, err)
	return file
}

// programFaults type-checks whole files as one package, without the backdrop.
func (c *compiler) programFaults(sources ...string) (faults []string) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(fset, "snippet", source, 0)
		if err != nil {
			return []string{err.Error()}
		}
		files = append(files, file)
	}
	config := types.Config{Importer: c.importer, Error: func(err error) { faults = append(faults, err.Error()) }}
	_, _ = config.Check("main", fset, files, nil) // each error has been through config.Error
	return faults
}

// faults type-checks a snippet. A whole program stands alone. In any other, the declarations take the place
// of the backdrop's, and the rest goes into a function, where it may leave its variables unused.
func (c *compiler) faults(source string) (faults []string) {
	if strings.HasPrefix(source, "package ") {
		return c.programFaults(source)
	}
	source = fmt.Sprintf("package manual\nimport (%s)\n%s\nfunc _() {\n%s}", strings.Join(c.imports, ";"),
		strings.Join(declaration.FindAllString(source, -1), ""), declaration.ReplaceAllString(source, ""))
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "snippet", source, 0)
	if err != nil {
		return []string{err.Error()}
	}
	loose := file.Decls[len(file.Decls)-1]
	backdrop := c.backdrop(fset)
	backdrop.Decls = slices.DeleteFunc(backdrop.Decls, func(d ast.Decl) bool {
		return slices.ContainsFunc(names(d), func(name string) bool { return slices.Contains(names(file.Decls...), name) })
	})
	config := types.Config{Importer: c.importer, Error: func(err error) {
		e, _ := err.(types.Error) //nolint:errorlint // the checker gives no other kind
		isLoose := loose.Pos() <= e.Pos && e.Pos < loose.End()
		if !strings.Contains(e.Msg, "and not used") || (!isLoose && !strings.Contains(e.Msg, "imported")) {
			faults = append(faults, e.Msg)
		}
	}}
	_, _ = config.Check("manual", fset, []*ast.File{file, backdrop}, nil) // each error has been through config.Error
	return faults
}

func names(decls ...ast.Decl) (all []string) {
	for _, d := range decls {
		ast.Inspect(d, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil {
					all = append(all, types.ExprString(node.Recv.List[0].Type)+"."+node.Name.Name)
				} else {
					all = append(all, node.Name.Name)
				}
			case *ast.TypeSpec:
				all = append(all, node.Name.Name)
			case *ast.ValueSpec:
				for _, name := range node.Names {
					all = append(all, name.Name)
				}
			}
			_, isGroup := node.(*ast.GenDecl)
			return isGroup
		})
	}
	return all
}

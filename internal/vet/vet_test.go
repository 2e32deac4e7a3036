package vet_test

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/towpath-dev/towpath/internal/vet"
)

// A line of testdata has a comment such as /* want `one report` `another` */, with a part of each report on that line.
// A line with no such comment must have no report.
func TestReportsEachTrapAndNothingElse(t *testing.T) {
	pkgs := load(t)
	graph, err := checker.Analyze([]*analysis.Analyzer{vet.Analyzer}, pkgs, &checker.Options{SanityCheck: true})
	require.NoError(t, err)

	wanted := wants(pkgs)
	require.NotEmpty(t, wanted)
	for _, action := range graph.Roots {
		require.NoError(t, action.Err)
		for _, report := range action.Diagnostics {
			at := action.Package.Fset.Position(report.Pos)
			line := fmt.Sprintf("%s:%d", at.Filename, at.Line)
			i := slices.IndexFunc(wanted[line], func(part string) bool { return strings.Contains(report.Message, part) })
			if i < 0 {
				t.Errorf("%s: unexpected report: %s", line, report.Message)
				continue
			}
			wanted[line] = slices.Delete(wanted[line], i, i+1)
		}
	}
	for line, parts := range wanted {
		assert.Empty(t, parts, "%s: missing reports", line)
	}
}

// load reads testdata from source, and the real engine in compiled form. The analysistest
// package would instead type-check every dependency of the engine, which takes far longer.
func load(t *testing.T) []*packages.Package {
	cfg := &packages.Config{Context: t.Context(), Mode: packages.LoadSyntax | packages.NeedModule}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		cfg.BuildFlags = []string{"-race"} // the other tests have compiled the engine that way
	}
	pkgs, err := packages.Load(cfg, "./testdata/helpers", "./testdata/library", "./testdata/workflows")
	require.NoError(t, err)
	for _, pkg := range pkgs {
		require.Empty(t, pkg.Errors)
		maps.DeleteFunc(pkg.Imports, func(_ string, imported *packages.Package) bool { return !slices.Contains(pkgs, imported) })
		if path.Base(pkg.PkgPath) == "library" {
			pkg.Module = &packages.Module{Path: pkg.PkgPath, Version: "v1.0.0"}
		}
	}
	return pkgs
}

// wants returns the expected reports by file and line.
func wants(pkgs []*packages.Package) map[string][]string {
	wanted, quoted := map[string][]string{}, regexp.MustCompile("`([^`]+)`")
	for _, pkg := range pkgs {
		for _, file := range pkg.Syntax {
			for _, group := range file.Comments {
				for _, comment := range group.List {
					if !strings.HasPrefix(comment.Text[2:], " want ") {
						continue
					}
					at := pkg.Fset.Position(comment.Pos())
					line := fmt.Sprintf("%s:%d", at.Filename, at.Line)
					for _, match := range quoted.FindAllStringSubmatch(comment.Text, -1) {
						wanted[line] = append(wanted[line], match[1])
					}
				}
			}
		}
	}
	return wanted
}

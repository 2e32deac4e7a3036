package vet_test

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/vet"
)

const asTool = "TOWPATH_TEST_AS_VET_TOOL"

func TestMain(m *testing.M) {
	if os.Getenv(asTool) != "" {
		vet.Main()
	}
	m.Run()
}

// The module has an engine of one type, so that go vet has no dependencies to read.
func TestGoVetReportsAPackageThatItFirstMetAsAnImport(t *testing.T) {
	const module = "github.com/towpath-dev/towpath"
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"go.mod":           {Data: []byte("module " + module + "\ngo 1.26")},
		"engine/engine.go": {Data: []byte("package engine; type Context struct{}")},
		"help/help.go":     {Data: []byte("package help; func Spawn() { go Spawn() }")},
		"flow/flow.go": {Data: []byte(`package flow; import ("` + module + `/engine"; "` + module + `/help")
			func Run(*engine.Context) { help.Spawn() }`)},
		"app/app.go": {Data: []byte(`package app; import _ "` + module + `/flow"`)},
	}))
	tool, err := os.Executable()
	require.NoError(t, err)

	for _, named := range []string{"./app", "./flow"} {
		cmd := exec.CommandContext(t.Context(), "go", "vet", "-vettool="+tool, named)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), asTool+"=1", "GORACE=atexit_sleep_ms=0")
		output, err := cmd.CombinedOutput()
		require.EqualError(t, err, "exit status 1", "%s: %s", named, output)
		require.Regexp(t, `flow.go:2:\d+: a go statement \(through help.Spawn\)`, string(output))
	}
}

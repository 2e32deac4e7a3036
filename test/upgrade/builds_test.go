//go:build unix && long

package upgrade

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

const firstRelease = "8665daae43ae73fc1ed8a0a06dc205aaba71b00d"

func TestMain(m *testing.M) { pgtest.Main(m) }

// A build is a folder with the shop and the commands of one version.
type build struct{ name, dir string }

func run(t testing.TB, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func builds(t testing.TB) (old, current build) {
	t.Helper()
	old, current = build{"old", t.TempDir()}, build{"new", t.TempDir()}
	source := t.TempDir()
	run(t, "../..", "git", "archive", "-o", filepath.Join(source, "source.tar"), firstRelease)
	run(t, source, "tar", "-xf", "source.tar")
	require.NoError(t, os.CopyFS(filepath.Join(source, "shop"), os.DirFS("testdata/shop")))
	// With -trimpath the cache serves each new folder.
	run(t, source, "go", "build", "-trimpath", "-buildvcs=false", "-o", old.dir, "./shop", "./cmd/migrate", "./cmd/towpath")
	run(t, ".", "go", "build", "-buildvcs=false", "-o", current.dir, "./testdata/shop", "../../cmd/migrate")
	return old, current
}

// database is one of a test's databases.
type database struct {
	*testenv.Env

	url string
}

func newDatabase(t testing.TB, url string) database {
	return database{&testenv.Env{T: t, Ctx: t.Context(), Pool: pgtest.PoolAt(t, url), Schema: "towpath"}, url}
}

func (b build) migrate(db database) {
	db.T.Helper()
	run(db.T, b.dir, "./migrate", "--database-url", db.url)
}

// process is a running shop.
type process struct {
	cmd     *exec.Cmd
	logFile string
	url     string
}

func (b build) command(db database, p *provider) *exec.Cmd {
	cmd := exec.CommandContext(db.Ctx, filepath.Join(b.dir, "shop"), "--database-url", db.url, "--listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), "BUILD="+b.name, "PROVIDER="+p.URL)
	return cmd
}

func (b build) start(db database, provider *provider) *process {
	t := db.T
	t.Helper()
	p := &process{cmd: b.command(db, provider), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	defer log.Close()
	p.cmd.Stderr = log
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("the %s worker's log:\n%.8000s", b.name, p.log())
		}
	})
	db.Until("the worker has started", func() bool {
		for line := range strings.Lines(p.log()) {
			var entry struct{ Msg, Listen string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "worker started" {
				p.url = "http://" + entry.Listen
			}
		}
		return p.url != ""
	})
	return p
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

func (p *process) kill() {
	_ = p.cmd.Process.Signal(syscall.SIGKILL)
	_ = p.cmd.Wait()
}

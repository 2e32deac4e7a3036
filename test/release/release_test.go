//go:build unix && long

package release

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
)

const module = "github.com/towpath-dev/towpath"

func TestMain(m *testing.M) { pgtest.Main(m) }

// shell is a user's, in an empty folder outside the checkout.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, env ...string) shell { return shell{t, t.TempDir(), env} }

func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), s.env...), s.t.Output()
	return cmd
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	output, err := s.command(program, args...).Output()
	require.NoError(s.t, err, "%s %v\n%s", program, args, output)
	return strings.TrimSpace(string(output))
}

// start runs a worker until the test ends, and requires it to exit cleanly then.
func (s shell) start(program string, args ...string) io.Reader {
	cmd := s.command(program, append(args, "--listen", "127.0.0.1:0")...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	output, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Wait() // it reports the cancellation
		assert.Zero(s.t, cmd.ProcessState.ExitCode())
	})
	return output
}

func (s shell) write(name, content string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

func checkout(t *testing.T) string {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	return root
}

// viaGit returns a shell that finds the module at the checkout's git URL, and the last commit there.
func viaGit(t *testing.T) (s shell, commit string) {
	s = newShell(t, "GOPRIVATE=github.com/towpath-dev", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+checkout(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	return s, s.run("git", "-C", checkout(t), "rev-parse", "HEAD")
}

func TestTheCommandsInstallFromAGitURL(t *testing.T) {
	s, commit := viaGit(t)
	s.env = append(s.env, "GOBIN="+s.dir)
	s.run("go", "install", module+"/cmd/...@"+commit)
	requireDelivery(t, s.dir)
}

func TestTheReadmesProgramRunsOnTheLibraryFromAGitURL(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindSubmatch(readme)
	require.NotNil(t, program)

	s, commit := viaGit(t)
	s.write("main.go", string(program[1]))
	s.run("go", "mod", "init", "example.com/trial")
	s.run("go", "get", module+"@"+commit)
	s.run("go", "mod", "tidy")
	s.run("go", "build")
	for lines := bufio.NewScanner(s.start("./trial", "--dev")); !strings.HasPrefix(lines.Text(), "charging customer-42"); {
		require.True(t, lines.Scan(), "it ended without a charge")
	}
}

func TestTheArchivesMatchTheirChecksumsAndDeliverAnEffect(t *testing.T) {
	s := newShell(t, "VERSION=v1.2.3")
	s.run(filepath.Join(checkout(t), ".ci/dist"), s.dir)
	var sums string
	for _, target := range []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"} {
		name := "towpath_v1.2.3_" + target
		archive, err := os.ReadFile(filepath.Join(s.dir, name+".tar.gz"))
		require.NoError(t, err)
		sums += fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name)
		s.run("tar", "-xzf", name+".tar.gz")
		system, processor, _ := strings.Cut(target, "_")
		for _, command := range []string{"migrate", "towpath", "towpathvet", "worker"} {
			require.Regexp(t, `GOARCH=`+processor+`\s+build\s+GOOS=`+system, s.run("go", "version", "-m", filepath.Join(name, command)))
		}
	}
	require.Equal(t, strings.TrimSpace(sums), s.run("cat", "SHA256SUMS"))

	bin := filepath.Join(s.dir, "towpath_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH)
	require.Contains(t, s.run(filepath.Join(bin, "towpath"), "--version"), "v1.2.3")
	require.Contains(t, s.run("cat", filepath.Join(bin, "THIRD_PARTY_LICENSES")), "github.com/riverqueue/river@")
	requireDelivery(t, bin)
}

// requireDelivery has the commands in bin migrate a database, and deliver an effect that was enqueued in SQL.
func requireDelivery(t *testing.T, bin string) {
	bodies := make(chan string, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	t.Cleanup(receiver.Close)

	url := pgtest.Database(t)
	s := newShell(t, "DATABASE_URL="+url, "TOWPATH_SECRET_CRM=whsec_"+strings.Repeat("c2VjcmV0", 6))
	s.write("towpath.toml", fmt.Sprintf("[http.crm]\nurl = %q\n", receiver.URL))
	s.run(filepath.Join(bin, "migrate"))
	s.start(filepath.Join(bin, "worker"), "--config", "towpath.toml")
	_, err := pgtest.PoolAt(t, url).Exec(t.Context(), `SELECT towpath.enqueue_effect('http.crm', 'order-42', '{"payload": {"body": {"order": 42}}}')`)
	require.NoError(t, err)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		output, err := s.command(filepath.Join(bin, "towpath"), "effects", "list", "--status", "succeeded", "--json").Output()
		require.NoError(c, err)
		require.Contains(c, string(output), "order-42")
	}, time.Minute, 100*time.Millisecond)
	require.Len(t, bodies, 1)
	require.JSONEq(t, `{"order": 42}`, <-bodies)
}

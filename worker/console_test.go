//go:build unix

package worker_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhereAWorkerServesItsConsole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const token = "a-token-of-enough-length"
	write := func(content string) string {
		path := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	onAll := func(env []string, args ...string) *process {
		p := w.spawn(env, append(args, "--listen", "0.0.0.0:0")...).ready()
		_, port, err := net.SplitHostPort(p.started.Listen)
		require.NoError(t, err)
		p.started.Listen = "127.0.0.1:" + port
		return p
	}

	t.Run("on loopback it needs no token", func(t *testing.T) {
		p := w.worker()
		require.Regexp(t, `(?s)^200 OK.*Needs a person`, p.get("/"))
		require.Contains(t, p.get("/console/queues"), `method="post"`)
		p.stop()
	})
	t.Run("off", func(t *testing.T) {
		require.Contains(t, w.worker("--console", "OFF").get("/console/"), "404 Not Found")
	})
	t.Run("elsewhere it is off without a token", func(t *testing.T) {
		p := onAll(nil)
		require.Contains(t, p.logged("the console is off").Msg, "TOWPATH_CONSOLE_TOKEN")
		require.Contains(t, p.get("/console/"), "404 Not Found")
	})
	t.Run("with a token it asks for it", func(t *testing.T) {
		for _, p := range []*process{onAll([]string{"TOWPATH_CONSOLE_TOKEN=" + token}), onAll(nil, "--console-token-file", write("\uFEFF"+token+"\r\n"))} {
			require.Regexp(t, `(?s)^401 Unauthorized.*Sign in`, p.get("/console/"))
			require.Equal(t, "200 OK: ok\n", p.get("/healthz"))
			require.NotContains(t, p.stderr.String(), token)
		}
	})
	t.Run("an address of its own serves nothing else", func(t *testing.T) {
		p := onAll(nil, "--console-listen", "127.0.0.1:0", "--console", "read-only")
		require.Contains(t, p.get("/console/"), "404 Not Found")
		p.started.Listen = strings.Split(p.logged("console started").URL, "/")[2]
		require.Regexp(t, `(?s)^200 OK.*read-only`, p.get("/console/queues"))
		require.NotContains(t, p.get("/console/queues"), `method="post"`)
		require.Contains(t, p.get("/metrics"), "404 Not Found")
		p.stop()
	})
	t.Run("a mistake stops the worker", func(t *testing.T) {
		for message, args := range map[string][]string{
			"which other machines can reach": {"--console-listen", "0.0.0.0:0"},
			"token is 0 bytes":               {"--console-token-file", write("\n")},
			"use one of on, read-only, off":  {"--console", "readable"},
		} {
			p := w.spawn(nil, append(args, "--listen", "127.0.0.1:0")...)
			require.NotZero(t, p.status())
			require.Contains(t, p.stderr.String(), message)
		}
	})
}

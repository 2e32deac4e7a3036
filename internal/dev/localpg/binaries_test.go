//go:build unix

package localpg

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

// fakeInstall holds programs that report a version, and otherwise fail.
func fakeInstall(t *testing.T, version string, programs ...string) string {
	t.Helper()
	dir := openTempDir(t)
	for _, program := range programs {
		script := fmt.Sprintf("#!/bin/sh\necho '%s (PostgreSQL) %s'\n[ \"$1\" = --version ]\n", program, version)
		writeProgram(t, filepath.Join(dir, program), []byte(script))
	}
	return dir
}

func TestTheNewestUsableInstallWins(t *testing.T) {
	t.Parallel()
	server := func(version string) string { return fakeInstall(t, version, "initdb", "postgres") }
	tooOld, oldest, newest := server("9.6.24"), server("14.0"), server("17.10 (Homebrew)")
	clientOnly, beta := fakeInstall(t, "18.1", "initdb"), server("19beta1")
	pick := func(dirs ...string) string { return newestInstalled(t.Context(), dirs, nil) }

	require.Equal(t, newest, pick("", tooOld, oldest, server("17.9"), newest, server("17.10"), clientOnly))
	require.Equal(t, oldest, pick(tooOld, oldest))
	require.Equal(t, beta, pick(newest, beta))
	require.Empty(t, pick(tooOld, server("13.21"), server("unknown"), clientOnly))
}

func TestAFailedInitdbShowsItsOutputAndLeavesNothing(t *testing.T) {
	from := source{dirs: []string{fakeInstall(t, "17.0", "initdb", "postgres")}, repository: repository(t, http.NotFound)}
	tmp := openTempDir(t)
	t.Setenv("TMPDIR", tmp)
	_, err := start(t.Context(), from)
	require.ErrorContains(t, err, "initdb failed (exit status 1):\ninitdb (PostgreSQL) 17.0")
	require.Empty(t, entries(t, tmp))
}

func repository(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAFailedDownloadNamesTheInstallCommand(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"not found":      http.NotFound,
		"hung up":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"not an archive": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Sign in to this network") },
	} {
		t.Run(name, func(t *testing.T) {
			tmp := openTempDir(t)
			t.Setenv("TMPDIR", tmp)
			_, err := start(t.Context(), source{repository: repository(t, handler)})
			require.ErrorContains(t, err, "install it with `"+installCommand()+"`, or set DATABASE_URL")
			require.Empty(t, entries(t, tmp))
		})
	}
}

func TestAStalledDownloadEndsWithItsContext(t *testing.T) {
	t.Setenv("TMPDIR", openTempDir(t))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := start(ctx, source{repository: repository(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})})
	require.ErrorIs(t, err, context.Canceled)
}

// The archive has the published layout, but its programs only call the ones that
// a server found for itself.
func TestDownloadedBinariesServeAndAreCached(t *testing.T) {
	binDir := startServer(t, defaultSource()).binDir
	var jar bytes.Buffer
	zipped := zip.NewWriter(&jar)
	entry, err := zipped.Create("postgres.txz")
	require.NoError(t, err)
	compressed, err := xz.NewWriter(entry)
	require.NoError(t, err)
	archive := tar.NewWriter(compressed)
	for _, program := range []string{"initdb", "postgres"} {
		script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", filepath.Join(binDir, program))
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/" + program, Mode: 0o755, Size: int64(len(script))}))
		_, err = archive.Write([]byte(script))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, compressed.Close())
	require.NoError(t, zipped.Close())

	cacheDir, tmp := t.TempDir(), openTempDir(t)
	t.Setenv("TMPDIR", tmp)
	serving := repository(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".jar") {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(jar.Bytes())
	})
	for _, url := range []string{serving, repository(t, http.NotFound)} {
		server := startServer(t, source{repository: url, cacheDir: cacheDir})
		require.Equal(t, 1, value[int](t, connect(t, server.URL()), "SELECT 1"))
		require.NoError(t, server.Stop())
		require.Empty(t, entries(t, tmp))
	}
}

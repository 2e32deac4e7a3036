package localpg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
)

const oldestMajor = 14

// packagedDirs are where packages put server binaries without adding them to PATH.
var packagedDirs = []string{
	"/usr/lib/postgresql/*/bin",                      // Debian, Ubuntu
	"/usr/pgsql-*/bin",                               // Red Hat
	"/opt/homebrew/opt/postgresql*/bin",              // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin",                 // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin", // Homebrew on Linux
}

var versionOutput = regexp.MustCompile(`\(PostgreSQL\) (\d+)(?:\.(\d+))?`)

// binVariable names the one folder to take the server from.
const binVariable = "TOWPATH_POSTGRES_BIN"

// A source says where server binaries come from.
type source struct {
	dirs       []string // installed binaries may be in any of these
	chosen     bool     // the user named the only one, so nothing else will do
	repository string   // to download from; empty for embedded-postgres's own
	cacheDir   string   // keeps the download; empty to keep nothing
}

func defaultSource() source {
	if dir := os.Getenv(binVariable); dir != "" {
		return source{dirs: []string{dir}, chosen: true}
	}
	from := source{dirs: filepath.SplitList(os.Getenv("PATH"))}
	for _, pattern := range packagedDirs {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		from.dirs = append(from.dirs, matches...)
	}
	if cache, err := os.UserCacheDir(); err == nil {
		from.cacheDir = filepath.Join(cache, "towpath", "postgres")
	}
	return from
}

// binaries returns a folder that holds initdb and postgres.
func (from source) binaries(ctx context.Context, space *workspace) (string, error) {
	dir := newestInstalled(ctx, from.dirs, space.account)
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if dir != "" {
		return dir, nil
	}
	if from.chosen {
		return "", fmt.Errorf("$%s is %s, which holds no postgres of version %d or later that can be run", binVariable, from.dirs[0], oldestMajor)
	}
	dir, err := from.download(ctx, space)
	if err != nil {
		return "", fmt.Errorf("no Postgres server of version %d or later is installed, and downloading one failed (%w); "+
			"install it with `%s`, or set DATABASE_URL to a running server", oldestMajor, err, installCommand())
	}
	return dir, nil
}

func installCommand() string {
	if runtime.GOOS == "darwin" {
		return "brew install postgresql@18"
	}
	return "sudo apt-get install postgresql"
}

// newestInstalled returns "" if no folder holds a usable server. Of equal
// versions the first wins.
func newestInstalled(ctx context.Context, dirs []string, as *account) string {
	var best string
	bestVersion := []int{oldestMajor, -1}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) || !holdsServer(dir) {
			continue
		}
		if version := serverVersion(ctx, dir, as); slices.Compare(version, bestVersion) > 0 {
			best, bestVersion = dir, version
		}
	}
	return best
}

// holdsServer needs both programs: some client-only packages ship initdb.
func holdsServer(dir string) bool {
	_, initdbErr := os.Stat(filepath.Join(dir, "initdb"))
	_, postgresErr := os.Stat(filepath.Join(dir, "postgres"))
	return initdbErr == nil && postgresErr == nil
}

// serverVersion returns the major and minor version, or nil. It asks under the
// server's account, which rules out binaries that only root can reach.
func serverVersion(ctx context.Context, dir string, as *account) []int {
	cmd := command(ctx, filepath.Join(dir, "postgres"), "--version")
	cmd.SysProcAttr = processAttributes(0, as)
	output, err := cmd.Output()
	match := versionOutput.FindSubmatch(output)
	if err != nil || match == nil {
		return nil
	}
	major, _ := strconv.Atoi(string(match[1]))
	minor, _ := strconv.Atoi(string(match[2])) // A beta has none, and counts as 0.
	return []int{major, minor}
}

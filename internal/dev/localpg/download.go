package localpg

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres"
)

const downloadTimeout = 5 * time.Minute

// download unpacks server binaries into the workspace and returns their folder.
//
// embedded-postgres has no call that only downloads, and a server that it started
// would have no watchdog and could not run under root. So it is given an encoding
// that makes its initdb fail at once, by which time the binaries are in place.
func (from source) download(ctx context.Context, space *workspace) (string, error) {
	unpacked := space.path("download")
	config := embeddedpostgres.DefaultConfig().
		CachePath(cmp.Or(from.cacheDir, space.path("archive"))).
		BinariesPath(unpacked).
		RuntimePath(space.path("scratch")).
		Port(0).
		Encoding("download-only").
		Logger(io.Discard)
	if from.repository != "" {
		config = config.BinaryRepositoryURL(from.repository)
	}

	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	tempDir := os.TempDir()
	result := make(chan error)
	go func() {
		before := libraryLogs(tempDir)
		err := embeddedpostgres.NewDatabase(config).Start()
		for _, log := range libraryLogs(tempDir) {
			if !slices.Contains(before, log) {
				_ = os.Remove(log)
			}
		}
		select {
		case result <- err:
		case <-ctx.Done():
			// The library takes no context, and may have made the folder anew
			// after the caller gave up and removed it.
			_ = os.RemoveAll(space.dir)
		}
	}()

	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-result:
		if dir := filepath.Join(unpacked, "bin"); holdsServer(dir) {
			return dir, nil
		}
		return "", cmp.Or(err, errors.New("the archive holds no server"))
	}
}

// libraryLogs lists the files that embedded-postgres makes at each start and
// neither names nor removes.
func libraryLogs(tempDir string) []string {
	logs, _ := filepath.Glob(filepath.Join(tempDir, "embedded_postgres_log*"))
	return logs
}

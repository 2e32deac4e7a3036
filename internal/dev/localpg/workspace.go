package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// watchdogScript leads the process group that every Postgres program joins. It
// waits on two pipes, because the kernel closes a pipe however its holder dies:
// only the owner holds the one on stdin, and every Postgres process inherits the
// one on descriptor 3. SIGQUIT is Postgres's immediate shutdown.
const watchdogScript = `
trap '' HUP INT QUIT TERM
echo
read -r _
kill -s QUIT 0
read -r _ <&3
exec rm -rf -- "$1"
`

// A workspace is a temporary folder and a process group, neither of which
// outlives this process.
type workspace struct {
	dir      string
	account  *account // nil unless this process is root
	watchdog *exec.Cmd
	lifeline *os.File // closing it sets the watchdog off
	presence *os.File // lent to every program that runs here
	log      *os.File
	started  []*process
}

func newWorkspace() (*workspace, error) {
	account, err := serverAccount()
	if err != nil {
		return nil, err
	}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if account != nil && !openToOthers(parent) {
		parent = "/tmp"
	}
	w := &workspace{dir: filepath.Join(parent, "towpath-pg-"+rand.Text()), account: account}

	// The watchdog comes first, so the folder is never unwatched.
	if err := w.startWatchdog(); err != nil {
		return nil, fmt.Errorf("start its watchdog: %w", err)
	}
	if err := os.Mkdir(w.dir, 0o700); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err), w.close())
	}
	if w.log, err = os.OpenFile(w.path("log"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *workspace) startWatchdog() error {
	lifelineEnd, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifelineEnd.Close()
	presenceEnd, presence, err := os.Pipe()
	if err != nil {
		return errors.Join(err, lifeline.Close())
	}
	defer presenceEnd.Close()

	cmd := command(context.Background(), "/bin/sh", "-c", watchdogScript, "towpath-pg-watchdog", w.dir)
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.Stdin = lifelineEnd
	cmd.ExtraFiles = []*os.File{presenceEnd}
	cmd.SysProcAttr = processAttributes(0, nil)
	armed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, lifeline.Close(), presence.Close())
	}
	w.watchdog, w.lifeline, w.presence = cmd, lifeline, presence
	if _, err := armed.Read(make([]byte, 1)); err != nil {
		return errors.Join(err, w.close())
	}
	return nil
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

// handOver gives the folder to the server's account. The folder itself goes
// last, so that nobody else can swap a file for a link during the walk.
func (w *workspace) handOver() error {
	if w.account == nil {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(w.dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		if err := os.Lchown(path, int(w.account.uid), int(w.account.gid)); err != nil {
			return err
		}
	}
	return nil
}

// run starts a Postgres program under the watchdog.
func (w *workspace) run(program string, args ...string) (*process, error) {
	cmd := command(context.Background(), program, args...)
	cmd.ExtraFiles = []*os.File{w.presence}
	cmd.SysProcAttr = processAttributes(w.watchdog.Process.Pid, w.account)
	cmd.Dir = w.dir
	p, err := startProcess(cmd, w.log)
	if err != nil {
		return nil, err
	}
	w.started = append(w.started, p)
	return p, nil
}

// close sets the watchdog off and waits for it, so a stop and a death share one path.
func (w *workspace) close() error {
	err := errors.Join(w.lifeline.Close(), w.presence.Close())
	// The watchdog's status does not matter: if it failed or was killed, the
	// lines below do its work.
	_ = w.watchdog.Wait()
	for _, p := range w.started {
		p.abort()
	}
	if w.log != nil {
		err = errors.Join(err, w.log.Close())
	}
	return errors.Join(err, os.RemoveAll(w.dir))
}

// command keeps the user's Postgres settings and locale away from the server.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C", "TZ=UTC")
	return cmd
}

// openToOthers reports whether another account can reach into dir.
func openToOthers(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm()&0o001 == 0 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}

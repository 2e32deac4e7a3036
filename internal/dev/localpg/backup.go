package localpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Program is the path of a program of the server's own version, such as pg_dump. It may not be installed.
func (s *Server) Program(name string) string {
	// A folder on PATH may hold links to the server and to only some of its companions.
	if postgres, err := filepath.EvalSymlinks(filepath.Join(s.binDir, "postgres")); err == nil {
		return filepath.Join(filepath.Dir(postgres), name)
	}
	return filepath.Join(s.binDir, name)
}

// Halt stops the server at once, with no checkpoint, and keeps its data. [Server.Restart] brings it back.
func (s *Server) Halt(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.shutDown(ctx, syscall.SIGQUIT); err != nil {
		return fmt.Errorf("halt the throwaway Postgres: %w", err)
	}
	return nil
}

// Backup is a base backup. It can be started once, and has the password of the original.
type Backup struct {
	server *Server
}

// Backup copies the running server with pg_basebackup. Call [Backup.Remove] when done with it.
func (s *Server) Backup(ctx context.Context) (*Backup, error) {
	space, err := newWorkspace()
	if err != nil {
		return nil, fmt.Errorf("back up the throwaway Postgres: %w", err)
	}
	b := &Backup{&Server{space: space, binDir: s.binDir, password: s.password}}
	if err = space.handOver(); err == nil {
		err = b.server.runToEnd(ctx, s.Program("pg_basebackup"), "--dbname", s.URL(), "--pgdata", b.server.dataDir(),
			"--checkpoint", "fast", "--wal-method", "fetch", "--no-sync", "--no-manifest")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("back up the throwaway Postgres: %w", err), b.Remove())
	}
	return b, nil
}

// Remove deletes the backup, and stops the server that was started from it.
func (b *Backup) Remove() error { return b.server.Stop() }

// Start starts the backup as it is. To Postgres, a base backup then looks like a crash.
func (b *Backup) Start(ctx context.Context) (*Server, error) { return b.start(ctx, "") }

// StartStandby starts the backup as a standby that streams from a URL. It serves reads until it is promoted.
func (b *Backup) StartStandby(ctx context.Context, primaryURL string) (*Server, error) {
	return b.start(ctx, "standby.signal", "primary_conninfo="+primaryURL)
}

// StartAt starts the backup, and has it replay the original's write-ahead log up to a time and
// then promote itself. The original must have kept that log, and it must hold a later commit.
// StartAt returns once reads are served, which may be before the promotion.
func (b *Backup) StartAt(ctx context.Context, original *Server, at time.Time) (*Server, error) {
	return b.start(ctx, "recovery.signal",
		"restore_command=cp '"+filepath.Join(original.dataDir(), "pg_wal")+"/%f' '%p'",
		"recovery_target_time="+at.UTC().Format("2006-01-02 15:04:05.000000+00"), "recovery_target_action=promote")
}

func (b *Backup) start(ctx context.Context, signalFile string, settings ...string) (*Server, error) {
	s := b.server
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
	var err error
	if signalFile != "" {
		err = errors.Join(os.WriteFile(filepath.Join(s.dataDir(), signalFile), nil, 0o600), s.space.handOver())
	}
	if err == nil {
		err = s.launchOnFreePort(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("start a backup of the throwaway Postgres: %w", err)
	}
	return s, nil
}

package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
)

// Template is an empty cluster that is never started. To copy it costs a tenth of what a new cluster does.
// Its write-ahead log has segments of 1 MB, not 16, which keeps backups small.
type Template struct {
	server *Server
}

// NewTemplate makes a template, which lasts until [Template.Remove] is called or this process ends.
func NewTemplate(ctx context.Context) (*Template, error) {
	space, err := newWorkspace()
	if err != nil {
		return nil, fmt.Errorf("make a template for Postgres: %w", err)
	}
	s := &Server{space: space, password: rand.Text()}
	if s.binDir, err = defaultSource().binaries(ctx, space); err == nil {
		err = s.initdb(ctx, "--wal-segsize", "1")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a template for Postgres: %w", err), s.Stop())
	}
	return &Template{s}, nil
}

// Remove deletes the template. Stop its copies first: their programs may have been downloaded into it.
func (t *Template) Remove() error { return t.server.Stop() }

// Start starts a copy of the template. All copies have the same system identifier and password.
func (t *Template) Start(ctx context.Context) (*Server, error) {
	space, err := newWorkspace()
	if err != nil {
		return nil, fmt.Errorf("start a throwaway Postgres: %w", err)
	}
	s := &Server{space: space, binDir: t.server.binDir, password: t.server.password}
	err = errors.Join(os.Mkdir(s.dataDir(), 0o700), os.CopyFS(s.dataDir(), os.DirFS(t.server.dataDir())), space.handOver())
	if err == nil {
		err = s.launchOnFreePort(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a throwaway Postgres: %w", err), s.Stop())
	}
	return s, nil
}

package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const (
	superuser = "postgres"
	loopback  = "127.0.0.1"

	// Another process can take a port between our finding it free and the
	// server binding it.
	portAttempts = 5
)

var errStopped = errors.New("the server has been stopped")

// Server is a running throwaway Postgres. Its methods are safe for concurrent use.
type Server struct {
	space    *workspace
	binDir   string
	password string
	port     int
	settings []string // name=value, for this server alone: a copy does not inherit them

	mu         sync.Mutex
	postmaster *process // nil while the server is down
	stopped    bool
}

// Ensure returns DATABASE_URL if it is set, and otherwise the URL of a new
// throwaway server. Call stop when done with the database, in either case.
func Ensure(ctx context.Context) (url string, stop func(), err error) {
	if configured := os.Getenv("DATABASE_URL"); strings.TrimSpace(configured) != "" {
		return configured, func() {}, nil
	}
	server, err := Start(ctx)
	if err != nil {
		return "", nil, err
	}
	return server.URL(), func() {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}, nil
}

// Start makes an empty cluster and returns once it accepts connections. The
// context bounds the start only: the server runs until [Server.Stop] is called
// or this process ends. Each setting is name=value.
func Start(ctx context.Context, settings ...string) (*Server, error) {
	return start(ctx, defaultSource(), settings...)
}

func start(ctx context.Context, from source, settings ...string) (*Server, error) {
	space, err := newWorkspace()
	if err != nil {
		return nil, fmt.Errorf("start a throwaway Postgres: %w", err)
	}
	s := &Server{space: space, password: rand.Text(), settings: settings}
	if err := s.create(ctx, from); err != nil {
		return nil, errors.Join(fmt.Errorf("start a throwaway Postgres: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Server) create(ctx context.Context, from source) (err error) {
	if s.binDir, err = from.binaries(ctx, s.space); err != nil {
		return err
	}
	if err := s.initdb(ctx); err != nil {
		return err
	}
	return s.launchOnFreePort(ctx)
}

func (s *Server) launchOnFreePort(ctx context.Context) (err error) {
	for range portAttempts {
		if s.port, err = freePort(); err != nil {
			return err
		}
		if err = s.launch(ctx); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

// URL connects as a superuser. It holds the password, and stays the same across
// [Server.Restart] and [Server.Crash].
func (s *Server) URL() string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, s.password),
		Host:     net.JoinHostPort(loopback, strconv.Itoa(s.port)),
		Path:     "/postgres",
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Restart shuts the server down cleanly, ending every session, and returns once
// it accepts connections again.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.cycle(ctx, syscall.SIGINT); err != nil {
		return fmt.Errorf("restart the throwaway Postgres: %w", err)
	}
	return nil
}

// Crash stops the server at once, with no checkpoint, and returns once it has
// recovered from its write-ahead log. Unlogged tables come back empty.
func (s *Server) Crash(ctx context.Context) error {
	if err := s.cycle(ctx, syscall.SIGQUIT); err != nil {
		return fmt.Errorf("crash the throwaway Postgres: %w", err)
	}
	return nil
}

func (s *Server) cycle(ctx context.Context, shutdown syscall.Signal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.shutDown(ctx, shutdown); err != nil {
		return err
	}
	return s.launch(ctx)
}

func (s *Server) shutDown(ctx context.Context, shutdown syscall.Signal) error {
	if s.stopped {
		return errStopped
	}
	if s.postmaster != nil {
		s.postmaster.signal(shutdown)
		if err := s.postmaster.wait(ctx); err != nil {
			return err
		}
		s.postmaster = nil
	}
	return nil
}

// Stop ends the server and deletes its data. When it returns, no process or file
// of the server is left. Further calls do nothing.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	if err := s.space.close(); err != nil {
		return fmt.Errorf("stop the throwaway Postgres: %w", err)
	}
	return nil
}

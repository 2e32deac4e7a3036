package localpg

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const readyPoll = 10 * time.Millisecond

var errPortTaken = errors.New("its port is taken")

func (s *Server) dataDir() string { return s.space.path("data") }

func (s *Server) initdb(ctx context.Context, extraArgs ...string) error {
	passwordFile := s.space.path("password")
	if err := os.WriteFile(passwordFile, []byte(s.password), 0o600); err != nil {
		return err
	}
	if err := s.space.handOver(); err != nil {
		return err
	}
	args := []string{
		"--pgdata", s.dataDir(), "--username", superuser, "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync",
	}
	if err := s.runToEnd(ctx, filepath.Join(s.binDir, "initdb"), append(args, extraArgs...)...); err != nil {
		return err
	}
	return os.Remove(passwordFile)
}

// runToEnd runs one of the programs that come with the server, in its folder and under its account.
func (s *Server) runToEnd(ctx context.Context, program string, args ...string) error {
	p, err := s.space.run(program, args...)
	if err != nil {
		return err
	}
	if err := p.wait(ctx); err != nil {
		return err
	}
	if p.err != nil {
		return fmt.Errorf("%s failed (%w):\n%s", filepath.Base(program), p.err, p.output())
	}
	return nil
}

// launch starts the postmaster on s.port and waits until it is ready.
func (s *Server) launch(ctx context.Context) error {
	args := []string{"-D", s.dataDir(), "-h", loopback, "-p", strconv.Itoa(s.port)}
	for _, setting := range append([]string{"unix_socket_directories=", "max_connections=400", "fsync=on"}, s.settings...) {
		args = append(args, "-c", setting)
	}
	postmaster, err := s.space.run(filepath.Join(s.binDir, "postgres"), args...)
	if err != nil {
		return err
	}
	poll := time.NewTicker(readyPoll)
	defer poll.Stop()
	for !s.ready(postmaster) {
		select {
		case <-poll.C:
		case <-ctx.Done():
			postmaster.abort()
			return ctx.Err()
		case <-postmaster.done:
			output := postmaster.output()
			if strings.Contains(output, "could not bind") {
				return fmt.Errorf("%w: %d", errPortTaken, s.port)
			}
			return fmt.Errorf("postgres exited while starting:\n%s", output)
		}
	}
	s.postmaster = postmaster
	return nil
}

// ready reads the status that the postmaster publishes for pg_ctl. Dialling the
// port instead could reach a stranger that won the race for it.
func (s *Server) ready(postmaster *process) bool {
	const pidLine, statusLine = 0, 7
	content, err := os.ReadFile(filepath.Join(s.dataDir(), "postmaster.pid"))
	if err != nil {
		return false
	}
	lines := strings.Split(string(content), "\n")
	return len(lines) > statusLine &&
		lines[pidLine] == strconv.Itoa(postmaster.cmd.Process.Pid) &&
		strings.TrimSpace(lines[statusLine]) == "ready"
}

// freePort picks below the range that kernels hand out, so that no outgoing
// connection or listener on port 0 takes the port during a restart.
func freePort() (int, error) {
	const first, count, attempts = 15000, 15000, 100
	var err error
	for range attempts {
		port := first + rand.IntN(count)
		var listener *net.TCPListener
		if listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback), Port: port}); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

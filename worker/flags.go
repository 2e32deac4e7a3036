package worker

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/internal/cli/cmdline"
)

const (
	defaultListen = "127.0.0.1:7420"
	// With the hand-back after it, this fits in the 30 s that Kubernetes allows by default.
	defaultDrain = 20 * time.Second
)

type flags struct {
	database  cmdline.Database
	listen    string
	anyPort   bool // no address was asked for, so another will do
	dev       bool
	lease     time.Duration
	pollOnly  bool
	drain     time.Duration
	logLevel  string
	logFormat string
}

func (f *flags) add(cmd *cobra.Command) {
	f.database.AddFlags(cmd)
	set := cmd.Flags()
	set.StringVar(&f.listen, "listen", defaultListen, "HTTP address; port 0 takes a free one")
	set.BoolVar(&f.dev, "dev", false, "start a throwaway database, migrate it, and print its URL")
	set.DurationVar(&f.lease, "lease", 0, "how long a frozen or cut-off worker keeps its work (default 30s)")
	set.BoolVar(&f.pollOnly, "poll-only", false, "use no LISTEN or session lock, for PgBouncer in transaction mode")
	set.DurationVar(&f.drain, "drain", defaultDrain, "how long work under way may go on after SIGTERM")
	set.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	set.StringVar(&f.logFormat, "log-format", "auto", "text, json, or auto for text on a terminal and JSON elsewhere")
}

// resolve checks the flags, and lays them and the environment over the program's own settings.
func (f *flags) resolve(cmd *cobra.Command, s *settings) (err error) {
	given := cmd.Flags().Changed
	switch {
	case f.dev && given("database-url"):
		return errors.New("--dev brings its own database: leave out --dev or --database-url")
	case f.drain < 0:
		return fmt.Errorf("--drain is %s: use 0 or more", f.drain)
	case given("lease") && f.lease <= 0:
		return fmt.Errorf("--lease is %s: use a time such as 30s", f.lease)
	case !isAddress(f.listen):
		return fmt.Errorf("--listen is %q: use HOST:PORT, such as %s or :7420", f.listen, defaultListen)
	}
	f.anyPort = !given("listen")
	if err := f.database.Resolve(cmd, s.engine.Schema); err != nil {
		return err
	}
	s.engine.Schema = f.database.Schema
	if given("lease") {
		s.engine.Lease = f.lease
	}
	if given("poll-only") {
		s.engine.PollOnly = f.pollOnly
	}
	if s.engine.Logger == nil || given("log-level") || given("log-format") {
		s.engine.Logger, err = newLogger(f.logLevel, f.logFormat)
	}
	return err
}

func isAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

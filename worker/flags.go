package worker

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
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
	checkRuns bool
	lease     time.Duration
	pollOnly  bool
	drain     time.Duration
	logLevel  string
	logFormat string

	config         string
	reconcileEvery time.Duration
	retention      time.Duration
	auditRetention time.Duration
	secretsDir     string
	renew          bool

	console consoleFlags
}

// A relative path in the config file starts from that file's folder.
const pathAnnotation = "path"

// duration is a flag that also takes a word, such as "off".
type duration struct {
	value *time.Duration
	word  string
	means time.Duration
}

func (d duration) Type() string { return "duration" }

func (d duration) String() string {
	if *d.value == 0 {
		return ""
	}
	return d.value.String()
}

func (d duration) Set(text string) (err error) {
	switch text = strings.TrimSpace(text); {
	case d.word != "" && strings.EqualFold(strings.ReplaceAll(text, " ", ""), d.word):
		*d.value = d.means
	case text == "0":
		*d.value = 0
	default:
		*d.value, err = cmdline.Duration("the duration", text)
	}
	return err
}

func (f *flags) add(cmd *cobra.Command) {
	f.database.AddFlags(cmd)
	set := cmd.Flags()
	set.StringVar(&f.listen, "listen", defaultListen, "HTTP address; port 0 takes a free one")
	set.BoolVar(&f.dev, "dev", false, "start a throwaway database, migrate it, and print its URL")
	set.BoolVar(&f.checkRuns, "check-runs", false, "replay every unfinished run against this build, write nothing, and exit with 1 if any would not go on")
	set.Var(duration{value: &f.lease}, "lease", "how long a frozen or cut-off worker keeps its work (default 30s)")
	set.BoolVar(&f.pollOnly, "poll-only", false, "use no LISTEN or session lock, for PgBouncer in transaction mode")
	f.drain = defaultDrain
	set.Var(duration{value: &f.drain}, "drain", "how long work under way may go on after SIGTERM")
	set.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	set.StringVar(&f.logFormat, "log-format", "auto", "text, json, or auto for text on a terminal and JSON elsewhere")
	set.StringVar(&f.config, "config", "", "a TOML file, such as towpath.toml; flags and the environment beat it")
	set.Var(duration{&f.reconcileEvery, "off", 0}, "reconcile-every", "how often to ask providers about unknown effects, or off")
	set.Var(duration{&f.retention, "forever", engine.Forever}, "retention", "how long finished work is kept, or forever (at first 30d)")
	set.Var(duration{&f.auditRetention, "forever", 0}, "audit-retention", "how long audit records are kept (default forever)")
	set.StringVar(&f.secretsDir, "secrets-dir", "", "a folder with a file for each secret that the environment lacks")
	_ = set.SetAnnotation("secrets-dir", pathAnnotation, nil) // the flag is there
	set.BoolVar(&f.renew, "renew-certificates", true, "certify adapters again before their certificates expire")
	f.console.add(set)
}

// resolve checks the flags, and lays them, the environment and the config file over the program's own settings.
func (f *flags) resolve(cmd *cobra.Command, s *settings) (err error) {
	given := cmd.Flags().Changed
	if f.dev && given("database-url") {
		return errors.New("--dev brings its own database: leave out --dev or --database-url")
	}
	if err := fillFromEnvironment(cmd.Flags()); err != nil {
		return err
	}
	if f.config != "" {
		if err := fillFromFile(f.config, cmd.Flags(), s); err != nil {
			return cmdline.Failure(err)
		}
	}
	switch {
	case f.dev && f.checkRuns:
		return errors.New("--dev has no runs to check: leave out --dev or --check-runs")
	case f.reconcileEvery != 0 && f.reconcileEvery < time.Second:
		return fmt.Errorf("--reconcile-every is %s: use 1s or more, or off", f.reconcileEvery)
	case given("retention") && f.retention == 0:
		return errors.New("--retention is 0: use a time such as 30d, or forever")
	case f.secretsDir != "" && s.host.Secrets != nil:
		return errors.New("this program keeps its secrets in its own way: leave out --secrets-dir")
	case given("lease") && f.lease <= 0:
		return fmt.Errorf("--lease is %s: use a time such as 30s", f.lease)
	case !isAddress(f.listen):
		return fmt.Errorf("--listen is %q: use HOST:PORT, such as %s or :7420", f.listen, defaultListen)
	}
	f.anyPort = !given("listen")
	if err := f.console.resolve(); err != nil {
		return err
	}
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
	if given("retention") {
		s.engine.Retention = f.retention
	}
	if given("audit-retention") {
		s.engine.AuditRetention = f.auditRetention
	}
	if given("reconcile-every") {
		s.reconcileEvery = &f.reconcileEvery
	}
	if f.secretsDir != "" {
		s.host.Secrets = adapters.LocalSecrets{Dir: f.secretsDir}
	}
	s.noRenewal = !f.renew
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

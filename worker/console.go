package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/textfile"
	"github.com/towpath-dev/towpath/internal/ui/cmdline"
	"github.com/towpath-dev/towpath/internal/ui/console"
)

// ConsoleConfig says who may use the console. With neither Token nor Actor, it answers only
// requests that come straight from this machine and are addressed to localhost. A tunnel
// that adds no header looks the same, so set one of them on any server that outsiders can reach.
type ConsoleConfig struct {
	// Token is what operators sign in with, beside their names. It needs 16 bytes or more.
	Token string
	// Actor takes the place of Token where the application has its own sign-in. It is asked on each
	// request, and returns the name to record, or "" to refuse. Whoever it names can act for every tenant.
	Actor func(*http.Request) string
	// ReadOnly hides and refuses every action.
	ReadOnly bool
}

// Console returns the web console, to be mounted under any path that ends in a slash.
// The app need not be started. [Main] serves one by itself, at /console/.
func (a *App) Console(cfg ConsoleConfig) (http.Handler, error) {
	return console.New(a.Engine, a.Adapters, console.Config(cfg))
}

const (
	consolePath = "/console/"
	// The token has no flag, since any user of a machine can read a command line.
	tokenVariable = "TOWPATH_CONSOLE_TOKEN"
	giveToken     = "set " + tokenVariable + " or --console-token-file"
)

type consoleFlags struct {
	mode, listen, tokenFile string

	config ConsoleConfig
}

func (f *consoleFlags) add(set *pflag.FlagSet) {
	set.StringVar(&f.mode, "console", "on", "on, read-only or off")
	set.StringVar(&f.listen, "console-listen", "", "an address of the console's own (default that of --listen)")
	set.StringVar(&f.tokenFile, "console-token-file", "", "a file that holds the console's token (or set $"+tokenVariable+")")
	_ = set.SetAnnotation("console-token-file", pathAnnotation, nil) // the flag is there
}

func (f *consoleFlags) resolve() (err error) {
	if f.mode, err = cmdline.Choose("--console", f.mode, "on", "read-only", "off"); err != nil || f.mode == "off" {
		return err
	}
	if f.listen != "" && !isAddress(f.listen) {
		return fmt.Errorf("--console-listen is %q: use HOST:PORT, such as 127.0.0.1:7421", f.listen)
	}
	f.config = ConsoleConfig{Token: os.Getenv(tokenVariable), ReadOnly: f.mode == "read-only"}
	switch {
	case f.tokenFile == "" && f.config.Token == "":
		return nil
	case f.tokenFile != "" && f.config.Token != "":
		return errors.New("the console has two tokens: leave out " + tokenVariable + " or --console-token-file")
	case f.tokenFile != "":
		if f.config.Token, err = readToken(f.tokenFile); err != nil {
			return cmdline.Failure(fmt.Errorf("--console-token-file: %w", err))
		}
	}
	return console.CheckToken(f.config.Token)
}

func readToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 64<<10)) // far more than a token may be
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return string(data), err
}

func isLoopback(l net.Listener) bool {
	address, ok := l.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// listener returns the console's own, or else the shared one.
func (f *consoleFlags) listener(ctx context.Context, shared net.Listener) (net.Listener, error) {
	if f.mode == "off" || f.listen == "" {
		return shared, nil
	}
	own, err := listen(ctx, "--console-listen", f.listen, false)
	if err == nil && f.config.Token == "" && !isLoopback(own) {
		return nil, errors.Join(fmt.Errorf("--console-listen is %s, which other machines can reach: %s", f.listen, giveToken), own.Close())
	}
	return own, err
}

// exposure says why outsiders may reach the shared listener, if they may. A webhook means that they
// do: on loopback it is through a proxy or a tunnel, whose requests can look like any local one.
func exposure(app *App, shared net.Listener) string {
	switch {
	case !isLoopback(shared):
		return "other machines can reach its address"
	case len(runner.Of(app.Engine).Webhooks()) > 0:
		return "its address also takes webhooks"
	}
	return ""
}

// routes returns what each listener serves. The console is never in the app's Mux, which an application may mount anywhere.
func (f *consoleFlags) routes(app *App, shared, own net.Listener) (map[net.Listener]http.Handler, error) {
	routes := map[net.Listener]http.Handler{shared: app.Mux}
	if f.mode == "off" {
		return routes, nil
	}
	if why := exposure(app, shared); own == shared && f.config.Token == "" && why != "" {
		app.Logger.Warn("the console is off, since it has no token and " + why + ". To turn it on, " + giveToken +
			", or give it a loopback address of its own, as with --console-listen 127.0.0.1:7421")
		return routes, nil
	}
	handler, err := app.Console(f.config)
	if err != nil {
		return nil, err
	}
	rest := http.NewServeMux()
	if own == shared {
		rest = app.Mux
	}
	routes[own] = withConsole(handler, rest)
	app.Logger.Info("console started", zap.String("url", "http://"+own.Addr().String()+consolePath),
		zap.Bool("token", f.config.Token != ""), zap.Bool("read_only", f.config.ReadOnly))
	return routes, nil
}

// withConsole uses no pattern of the mux, so it cannot clash with the application's.
func withConsole(console http.Handler, rest *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, consolePath) {
			console.ServeHTTP(w, r)
			return
		}
		if r.Method == http.MethodGet && (r.URL.Path == "/" || r.URL.Path+"/" == consolePath) {
			if _, pattern := rest.Handler(r); pattern == "" {
				http.Redirect(w, r, consolePath, http.StatusFound)
				return
			}
		}
		rest.ServeHTTP(w, r)
	})
}

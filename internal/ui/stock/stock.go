// Package stock is the stock worker: a worker with no handlers, and the sections of
// its config file that name the built-in adapters.
package stock

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/adapters/smtpadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/ui/configfile"
	"github.com/towpath-dev/towpath/worker"
)

// Main runs the stock worker, and never returns.
func Main() {
	var uses secretUses
	worker.Main(func(*worker.App) error { return nil }, worker.AdapterSection("http", uses.buildHTTP), worker.AdapterSection("smtp", uses.buildSMTP))
}

// Entry holds the keys that every built-in adapter takes.
type Entry struct {
	URL      string              `toml:"url"`
	Secret   string              `toml:"secret"`
	Tenants  *[]string           `toml:"tenants"`
	Timeout  configfile.Duration `toml:"timeout"`
	Attempts int                 `toml:"attempts"`
	Queue    string              `toml:"queue"`
}

// secret is the alias of the entry's main secret, which by default is its name.
func (e Entry) secret(name string) string {
	return cmp.Or(e.Secret, strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

func (e Entry) tenants() []string { return *cmp.Or(e.Tenants, &[]string{store.DefaultTenant}) }

func (e Entry) adapter(a adapters.Adapter, secrets map[string]string) worker.Adapter {
	a.Options = []engine.EffectOption{engine.Timeout(cmp.Or(e.Timeout.Duration, time.Minute)), engine.Retry{Attempts: e.Attempts}}
	if e.Queue != "" {
		a.Options = append(a.Options, engine.Queue(e.Queue))
	}
	installations := map[string]adapters.Installation{}
	for _, tenant := range e.tenants() {
		installations[tenant] = adapters.Installation{Secrets: secrets}
	}
	return worker.Adapter{Adapter: a, Installations: installations}
}

type httpEntry struct {
	Entry

	TokenSecret   string              `toml:"token_secret"`
	NotApplied    []int               `toml:"not_applied"`
	ReceiptSecret string              `toml:"receipt_secret"`
	StatusPath    string              `toml:"status_path"`
	Lag           configfile.Duration `toml:"lag"`
}

func (all *secretUses) buildHTTP(name string, e httpEntry) (worker.Adapter, error) {
	name = strings.ToLower(name)
	secrets := map[string]string{httpadapter.SlotSigning: e.secret(name)}
	if e.TokenSecret != "" {
		secrets[httpadapter.SlotToken] = e.TokenSecret
	}
	if e.ReceiptSecret == e.secret(name) {
		return worker.Adapter{}, errors.New("receipt_secret must be another secret than the one that signs calls, or a call could pass for a receipt")
	}
	for _, use := range []secretUse{
		{role: "signing key", alias: e.secret(name), byDefault: e.Secret == ""},
		{role: "receipt key", alias: e.ReceiptSecret},
		{role: "token", alias: e.TokenSecret, sent: true},
	} {
		use.table, use.tenants = "http."+name, e.tenants()
		if err := all.add(use); err != nil {
			return worker.Adapter{}, err
		}
	}
	a, err := httpadapter.New(httpadapter.Config{
		ID: "http." + name, URL: e.URL, Bearer: e.TokenSecret != "", NotApplied: e.NotApplied,
		ReceiptSecret: e.ReceiptSecret, StatusPath: e.StatusPath, Lag: e.Lag.Duration,
	})
	return e.adapter(a, secrets), err
}

type smtpEntry struct {
	Entry

	From     string `toml:"from"`
	Username string `toml:"username"`
}

func (all *secretUses) buildSMTP(name string, e smtpEntry) (worker.Adapter, error) {
	name = strings.ToLower(name)
	secrets := map[string]string{}
	if e.Username != "" {
		secrets[smtpadapter.SlotPassword] = e.secret(name)
	} else if e.Secret != "" {
		return worker.Adapter{}, errors.New("it has a secret but no username: add that")
	}
	if err := all.add(secretUse{
		table: "smtp." + name, role: "password", alias: secrets[smtpadapter.SlotPassword], tenants: e.tenants(), sent: true, byDefault: e.Secret == "",
	}); err != nil {
		return worker.Adapter{}, err
	}
	a, err := smtpadapter.New(smtpadapter.Config{ID: "smtp." + name, URL: e.URL, From: e.From, Username: e.Username})
	return e.adapter(a, secrets), err
}

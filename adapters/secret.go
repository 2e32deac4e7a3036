package adapters

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/textfile"
)

// Secret is a credential. However it is printed or encoded, it does not show.
type Secret struct {
	// Behind a function, which even %#v of an enclosing struct cannot see into.
	values    func() (current, previous string)
	rotatedAt time.Time
}

// NewSecret returns a Secret.
func NewSecret(value string) Secret { return NewRotatedSecret(value, "", time.Time{}) }

// NewRotatedSecret returns a Secret that took the place of another at the given time.
// The previous one still counts for as long as an adapter's [Rotation] says.
func NewRotatedSecret(value, previous string, at time.Time) Secret {
	return Secret{values: func() (string, string) { return value, previous }, rotatedAt: at}
}

// Reveal returns the secret.
func (s Secret) Reveal() string {
	current, _ := s.both()
	return current
}

// RevealPrevious returns the secret that this one replaced, or "". A driver that signs its calls signs with both.
func (s Secret) RevealPrevious() string {
	_, previous := s.both()
	return previous
}

// String returns a placeholder, never the secret.
func (s Secret) String() string { return redacted }

func (s Secret) both() (current, previous string) {
	if s.values == nil {
		return "", ""
	}
	return s.values()
}

// candidates returns the secret and, while its overlap lasts, the previous one.
func (s Secret) candidates(r Rotation, now time.Time) []Secret {
	current, previous := s.both()
	all := []Secret{NewSecret(current)}
	if previous != "" && r.Overlap > 0 && now.Before(s.rotatedAt.Add(r.Overlap)) {
		all = append(all, NewSecret(previous))
	}
	return all
}

// Secrets is where a host keeps its tenants' credentials, by alias. Its errors
// are stored and shown. One that matches [engine.ErrNotFound] means that there is no such secret.
type Secrets interface {
	// Check says whether the tenant may use the alias, without handing the secret over.
	Check(ctx context.Context, tenant, alias string) error
	Fetch(ctx context.Context, tenant, alias string) (Secret, error)
}

// LocalSecrets are kept in the environment, or in files. It is the default, with no Dir.
//
// The alias "crm" has the name CRM for the default tenant, and ACME__CRM for the
// tenant "acme". In a tenant, any byte but a lower-case letter or a digit is written as _ and its hex.
//
//	secret             TOWPATH_SECRET_CRM             Dir/crm
//	the one before     TOWPATH_PREVIOUS_SECRET_CRM    Dir/crm.previous
//	when it changed    TOWPATH_ROTATED_AT_CRM         when Dir/crm was last written
//
// The environment wins. Files are read at each use, so changing one needs no restart.
type LocalSecrets struct {
	Dir string
}

const maxSecret = 64 << 10

// Check implements [Secrets].
func (l LocalSecrets) Check(ctx context.Context, tenant, alias string) error {
	_, err := l.Fetch(ctx, tenant, alias)
	return err
}

// Fetch implements [Secrets].
func (l LocalSecrets) Fetch(_ context.Context, tenant, alias string) (Secret, error) {
	var f faults
	if f.alias("the name", alias); len(f) > 0 {
		return Secret{}, f[0]
	}
	name := secretName(tenant, alias)
	if value := strings.TrimSpace(os.Getenv("TOWPATH_SECRET_" + name)); value != "" {
		return withPreviousFromEnv(name, value)
	}
	missing := fault.New(fault.NotFound, "secret %q is missing: set TOWPATH_SECRET_%s", alias, name)
	if l.Dir == "" {
		return Secret{}, missing
	}
	path := filepath.Join(l.Dir, strings.ToLower(name))
	value, written, err := readSecret(path)
	if err != nil {
		return Secret{}, err
	}
	if value == "" {
		return Secret{}, fmt.Errorf("%w, or write it to %s", missing, path)
	}
	previous, _, err := readSecret(path + ".previous")
	return NewRotatedSecret(value, previous, written), err
}

func withPreviousFromEnv(name, value string) (Secret, error) {
	previous := strings.TrimSpace(os.Getenv("TOWPATH_PREVIOUS_SECRET_" + name))
	if previous == "" {
		return NewSecret(value), nil
	}
	at, err := time.Parse(time.RFC3339, strings.TrimSpace(os.Getenv("TOWPATH_ROTATED_AT_"+name)))
	if err != nil {
		return Secret{}, fmt.Errorf("TOWPATH_PREVIOUS_SECRET_%s is set, so set TOWPATH_ROTATED_AT_%[1]s to when it was replaced, "+
			"such as 2030-01-31T09:00:00Z", name)
	}
	return NewRotatedSecret(value, previous, at), nil
}

// secretName gives no two tenants and aliases the same name: an escape is never followed by a second underscore.
func secretName(tenant, alias string) string {
	var name strings.Builder
	if tenant != store.DefaultTenant {
		for _, c := range []byte(tenant) {
			if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' {
				name.WriteByte(c)
			} else {
				fmt.Fprintf(&name, "_%02x", c)
			}
		}
		name.WriteString("__")
	}
	return strings.ToUpper(name.String() + alias)
}

// readSecret returns "" for a file that is not there.
func readSecret(path string) (value string, written time.Time, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", written, nil
	case err != nil:
		return "", written, err
	case info.Size() > maxSecret:
		return "", written, fmt.Errorf("the secret in %s is %d bytes, over the limit of %d", path, info.Size(), maxSecret)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return "", written, fmt.Errorf("read the secret in %s: %w", path, err)
	}
	return strings.TrimSpace(string(data)), info.ModTime(), nil
}

package adapters

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
)

const redacted = "[secret]"

// A redactor takes secrets out of all that leaves a driver, since providers echo them in their errors.
type redactor struct{ spellings []string }

func newRedactor(secrets ...Secret) redactor {
	var all []string
	for _, secret := range secrets {
		current, previous := secret.both()
		all = append(append(all, spellings(current)...), spellings(previous)...)
	}
	// Longest first, or a short one would break up a long one that holds it.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return redactor{slices.Compact(all)}
}

// spellings returns a secret as it is, escaped, and as it shows inside a longer base64 text.
func spellings(secret string) []string {
	if secret == "" {
		return nil
	}
	unquote := func(s string) string { return s[1 : len(s)-1] }
	all := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), unquote(strconv.Quote(secret)), unquote(string(encode(secret)))}
	const shortest = 8 // any shorter part would match by chance
	if key, ok := strings.CutPrefix(secret, "whsec_"); ok && len(key) >= shortest {
		all = append(all, key)
	}
	for skip := range min(3, len(secret)) {
		whole := secret[skip : skip+(len(secret)-skip)/3*3]
		if text := base64.StdEncoding.EncodeToString([]byte(whole)); len(text) >= shortest {
			all = append(all, text)
		}
	}
	return all
}

func (r redactor) text(s string) string {
	for _, spelling := range r.spellings {
		s = strings.ReplaceAll(s, spelling, redacted)
	}
	return s
}

// json looks at each string as it decodes, since JSON has many ways to write one. It returns nil for what is not JSON.
func (r redactor) json(data []byte) json.RawMessage {
	if !json.Valid(data) {
		return nil
	}
	var out []byte
	for {
		before, rest, found := bytes.Cut(data, []byte(`"`))
		if out = append(out, r.text(string(before))...); !found {
			break
		}
		end := 0
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		literal := data[len(before) : len(before)+end+2]
		var s string
		_ = json.Unmarshal(literal, &s) // the whole was valid
		if clean := r.text(s); clean != s {
			literal = encode(clean)
		}
		out, data = append(out, literal...), rest[end+1:]
	}
	if !json.Valid(out) { // a number was the secret
		return nil
	}
	return out
}

// error returns an error of the same class and code, with nothing of the original behind it.
func (r redactor) error(err error) error {
	if err == nil {
		return nil
	}
	class, after := retry.Classify(err)
	flat := fault.Recode(fault.From(err), r.text)
	// From cuts long text, and might have cut a secret in two.
	flat.Message, flat.Details = fault.Text(r.text(fmt.Sprint(err))), r.json(flat.Details)
	if errors.Is(err, ErrBadCredential) {
		return retry.Mark(badCredentialError{flat}, class, after)
	}
	return retry.Mark(flat, class, after)
}

type badCredentialError struct{ error }

func (e badCredentialError) Unwrap() []error { return []error{e.error, ErrBadCredential} }

// shielded runs a driver's method, and lets no secret out through its error or its panic.
func shielded[T any](r redactor, method func() (T, error)) (v T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = retry.Mark(fault.New(fault.Panic, "%s", r.text(fmt.Sprintf("the driver panicked: %v", p))), retry.Doubtful, 0)
		}
	}()
	v, err = method()
	return v, r.error(err)
}

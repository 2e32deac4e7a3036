package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/textfile"
	"github.com/towpath-dev/towpath/internal/ui/bulkresolve"
)

// readAction reads a form of the page's.
func (v *visit) readAction() error {
	// Percent-encoding triples a payload, and indentation adds to it.
	limit := 4*int64(store.Of(v.all).MaxPayload) + 64<<10
	if v.uploads() {
		limit = bulkresolve.MaxBytes + 64<<10
	}
	if err := v.readForm(limit); err != nil {
		return err
	}
	if _, known := v.page.actions[v.field("do")]; !known {
		return fault.New(fault.Invalid, "this page has no action %.40q", v.field("do"))
	}
	return nil
}

func (v *visit) uploads() bool {
	return strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/form-data")
}

func (v *visit) readForm(limit int64) (err error) {
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Now().Add(2 * patience)) // a host's wrapper may not offer it
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	if v.uploads() {
		err = v.r.ParseMultipartForm(limit) // so none of it goes to disk
	} else {
		err = v.r.ParseForm()
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.TooLarge, "the form is over the limit of %d bytes", limit)
	}
	if err != nil {
		return fault.New(fault.Invalid, "the form cannot be read: %v", err)
	}
	return nil
}

// tidy drops what typing and pasting add to text.
func tidy(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"))
}

func (v *visit) field(name string) string { return tidy(v.r.PostForm.Get(name)) }

// seen reads a hidden field that says what the operator was looking at.
func (v *visit) seen(name string, least int) (int, error) {
	n, err := strconv.Atoi(v.field(name))
	if err != nil || n < least {
		return 0, fault.New(fault.Invalid, "the form does not say which %s you looked at: reload the page", name)
	}
	return n, nil
}

// jsonField returns a field as compact JSON, or nil if it is blank.
func (v *visit) jsonField(name string) (json.RawMessage, error) {
	if v.field(name) == "" {
		return nil, nil
	}
	text, err := textfile.Decode([]byte(v.r.PostForm.Get(name)))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the %s: %v", name, err)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return nil, payload.Check("the "+name, text, len(text))
		}
		line, column := textfile.Place(text, int(syntax.Offset)-1)
		return nil, fault.New(fault.Invalid, `the %s is not JSON: line %d, column %d: %v. Write a value such as {"id": 1} or "text", with straight quotes`,
			name, line, column, syntax)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func isExample(value json.RawMessage, example string) bool {
	return value != nil && example != "" && bytes.Equal(payload.Canonical(value), payload.Canonical([]byte(example)))
}

// errDoubt marks a refusal of what is probably a slip. Its form then has a box with which the operator can insist.
var errDoubt = &fault.Error{Code: "doubt"}

// doubt returns such a refusal, unless the operator has insisted on that very one.
func (v *visit) doubt(format string, args ...any) error {
	err := fault.New(errDoubt, format, args...)
	if v.field("sure") == payload.Hash(err.Error()) {
		return nil
	}
	return err
}

// unsent is a form that could not be taken, as after the end of its session. It is shown whole, and can be sent as it is.
type unsent struct {
	URL, Label, Was string
	Fields          []field
}

type field struct {
	Name, Value string
	Typed       bool
}

// The fields that a page fills in by itself.
var ownFields = []string{"do", "once", "seen", "was", "sure", "status", "attempt", "step", "example", "shown-at", "group", "item"}

// newUnsent returns nil unless the fields are those of an action of the page at an address.
func newUnsent(address string, fields url.Values) *unsent {
	name, _, _ := strings.Cut(address, "?")
	if name == "./" {
		name = "overview"
	}
	a, known := pages[name].actions[fields.Get("do")]
	if !known || fields.Get("do") == "upload" { // its file cannot be carried
		return nil
	}
	u := &unsent{URL: address, Label: a.Label, Was: fields.Get("was")}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, value := range fields[name] {
			u.Fields = append(u.Fields, field{name, value, value != "" && !slices.Contains(ownFields, name)})
		}
	}
	return u
}

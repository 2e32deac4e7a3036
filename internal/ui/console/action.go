package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/textfile"
)

// action is something that a form does.
type action struct {
	Label string
	Help  string // what follows from it, shown before it is confirmed
	Tone  string // of its button: primary, danger or none
	// do returns what to tell the operator.
	do func(v *visit, by operator) (notice string, err error)
	// leaves means that the page is shown afterwards without the action's id.
	leaves bool
}

type operator struct{ actor, reason string }

func (o operator) options() []engine.OperatorOption {
	return []engine.OperatorOption{engine.Actor(o.actor), engine.Reason(o.reason)}
}

// onID is the action of a function that needs no more than the id.
func onID(notice string, apply func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error) func(*visit, operator) (string, error) {
	return func(v *visit, by operator) (string, error) {
		return notice, apply(v.engine, v.ctx, v.ID, by.options()...)
	}
}

// acknowledging insists on a reason, which is all that an acknowledgement leaves behind.
func acknowledging(do func(*visit, operator) (string, error)) func(*visit, operator) (string, error) {
	return func(v *visit, by operator) (string, error) {
		if by.reason == "" {
			return "", fault.New(fault.Invalid, "say what was done about it, for the record")
		}
		return do(v, by)
	}
}

const maxReason = 4 << 10

var errReadOnly = &fault.Error{Code: "read_only", Message: "this console is read-only, so nothing was done"}

// act does what a form asks and redirects, or else leaves a Refusal for the page to show.
func (v *visit) act() {
	if v.ReadOnly {
		v.fail(errReadOnly)
		return
	}
	// Percent-encoding triples a payload, and indentation adds to it.
	if err := v.readForm(4*int64(store.Of(v.all).MaxPayload) + 64<<10); err != nil {
		v.fail(err)
		return
	}
	a, known := v.page.actions[v.field("do")]
	if !known {
		v.fail(fault.New(fault.Invalid, "this page has no action %.40q", v.field("do")))
		return
	}
	by, err := v.operator()
	var notice string
	if err == nil {
		notice, err = a.do(v, by)
	}
	if v.Refusal = err; statusOf(err) == http.StatusServiceUnavailable {
		v.Refusal = fmt.Errorf("this may or may not have been done, so look before you try again: %w", err)
		v.log.Error("an action failed", zap.String("page", v.Name), zap.String("action", v.field("do")), zap.Error(err))
	}
	if err != nil {
		return
	}
	v.log.Info("an operator acted", zap.String("page", v.Name), zap.String("action", v.field("do")),
		zap.String("tenant", v.Tenant), zap.String("id", v.ID), zap.String("actor", by.actor))
	if v.Who == "" {
		v.rememberName(by.actor)
	}
	if a.leaves {
		v.query.Del("id")
	}
	v.setCookie(noticeCookie, notice, time.Minute)
	v.redirect(v.Self())
}

func (v *visit) operator() (by operator, err error) {
	if by.actor, by.reason = fault.Text(v.Who), fault.Text(v.field("reason")); by.actor == "" {
		by.actor, err = v.typedName()
	}
	if size := len(v.field("reason")); size > maxReason {
		err = errors.Join(err, fault.New(fault.TooLarge, "the reason is %d bytes, over the limit of %d", size, maxReason))
	}
	return by, err
}

// takeNotice leaves the notice alone for a live refresh, which may be another tab's.
func (v *visit) takeNotice() {
	if notice := v.cookie(noticeCookie); notice != "" && v.r.Header.Get("Towpath-Refresh") == "" {
		v.Notice = notice
		v.setCookie(noticeCookie, "", -time.Second)
	}
}

func (v *visit) readForm(limit int64) error {
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Now().Add(2 * patience)) // a host's wrapper may not offer it
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	err := v.r.ParseForm()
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

// form is an action as a page offers it.
type form struct {
	action

	Page    *visit
	Do, URL string
	Key     string // unique on the page
	Refusal error  // if it has just been sent
}

// Offer returns the form of an action on the page's subject, or nil. One that was just refused
// is shown even if it no longer applies, so that what was typed is not lost.
func (v *visit) Offer(do string, applies bool) *form { return v.OfferOn(v.ID, do, applies) }

// OfferOn is Offer for one of several subjects.
func (v *visit) OfferOn(id, do string, applies bool) *form {
	f := &form{action: v.page.actions[do], Page: v, Do: do, URL: v.With("id", id), Key: do}
	if v.Name == "queues" || v.Name == "breakers" {
		f.Key += "-" + id
	}
	if id == v.ID && do == v.field("do") {
		f.Refusal = v.Refusal
	}
	if v.ReadOnly || (!applies && f.Refusal == nil) {
		return nil
	}
	return f
}

// Typed returns a field as it was sent, or else its first value.
func (f *form) Typed(name string, first any) string {
	if f.Refusal != nil {
		return f.Page.r.PostForm.Get(name)
	}
	return fmt.Sprint(first)
}

// Value is Typed, for a field's value.
func (f *form) Value(name string, first any) template.HTML { return exact(f.Typed(name, first)) }

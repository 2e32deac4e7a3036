package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/ops"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store/sentforms"
)

// subject is what a form is about, as its page has read it.
type subject struct {
	Noun, ID, State string

	// born tells it from a later one with its id, and version from itself in another state. Either may be empty.
	born, version string
	offers        map[string]bool // by action
}

// A page's data has subjects if the page has forms.
type hasSubjects interface{ subjectOf(id string) subject }

func (v *visit) subjectOf(id string) subject {
	if data, ok := v.Data.(hasSubjects); ok {
		return data.subjectOf(id)
	}
	return subject{}
}

func (s subject) String() string {
	return strings.Trim(strings.TrimSpace(s.Noun+" "+s.ID)+", "+s.State, ", ")
}

// seenBy returns what a form of the action must bring back.
func (s subject) seenBy(a action) string {
	switch {
	case a.exact:
		return payload.Hash(s.Noun, s.ID, s.born, s.version)
	case s.born != "":
		return payload.Hash(s.Noun, s.ID, s.born)
	}
	return ""
}

// Standing changes whenever the page's subject does. A live refresh then takes the notice away.
func (v *visit) Standing() string { return v.subjectOf(v.ID).seenBy(action{exact: true}) }

// refusal rehearses an action, so that the page can leave out one that would be refused.
func (v *visit) refusal(action func(context.Context) error) error {
	if v.ReadOnly || (v.r.Method == http.MethodPost && v.Refusal == nil) {
		return nil // no form is about to be drawn
	}
	return ops.Refusal(v.ctx, action)
}

// can reports whether an operation on an id would go through.
func (v *visit) can(apply operation, id string) bool {
	return v.refusal(func(ctx context.Context) error { return apply(v.engine, ctx, id) }) == nil
}

// newOnce returns a form's own id, which begins with its time.
func newOnce() string { return strconv.FormatInt(time.Now().Unix(), 10) + "-" + rand.Text() }

func checkOnce(id string) error {
	made, _, _ := strings.Cut(id, "-")
	seconds, err := strconv.ParseInt(made, 10, 64)
	if err != nil || payload.CheckName("", id) != nil || time.Since(time.Unix(seconds, 0)) > sentforms.KeptDays*day {
		return fault.New(fault.Conflict, "nothing was done, since this form is from an old page: look at it again, and send it once more")
	}
	return nil
}

// form is an action as a page offers it.
type form struct {
	action

	Page    *visit
	Do, URL string
	Key     string // unique on the page
	Refusal error  // if it has just been sent

	subject subject
}

// Offer returns the form of an action on the page's subject, or nil if that cannot succeed.
// One that was just refused is shown even so, with what was typed.
func (v *visit) Offer(do string) *form { return v.OfferOn(v.ID, do) }

// OfferOn is Offer for one of several subjects.
func (v *visit) OfferOn(id, do string) *form {
	f := &form{action: v.page.actions[do], Page: v, Do: do, URL: v.With("id", id), Key: do, subject: v.subjectOf(id)}
	if v.Name == "queues" || v.Name == "breakers" {
		f.Key += "-" + id
	}
	if id == v.ID && do == v.field("do") {
		f.Refusal = v.Refusal
	}
	if v.ReadOnly || (!f.subject.offers[do] && f.Refusal == nil) {
		return nil
	}
	return f
}

// Once is the form's own id. One that was refused keeps it, so that Back cannot bring up a twin.
func (f *form) Once() string {
	if f.Page.spent {
		return newOnce()
	}
	return f.Typed("once", newOnce())
}

// Seen is what the form was first opened on. A refusal does not move it on to anything else.
func (f *form) Seen() string { return f.Typed("seen", f.subject.seenBy(f.action)) }

// Was is Seen in words.
func (f *form) Was() string { return f.Typed("was", f.subject) }

// Stale reports whether the form can no longer succeed.
func (f *form) Stale() bool { return f.Seen() != f.subject.seenBy(f.action) || !f.subject.offers[f.Do] }

// Doubt returns the value of the box with which the operator can insist, if there is a doubt.
func (f *form) Doubt() string {
	if errors.Is(f.Refusal, errDoubt) {
		return payload.Hash(f.Refusal.Error())
	}
	return ""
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

// Ticked reports whether a box was ticked in a form that has been refused.
func (v *visit) Ticked(name, value string) bool { return slices.Contains(v.r.PostForm[name], value) }

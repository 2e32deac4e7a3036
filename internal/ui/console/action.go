package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/sentforms"
)

// action is something that a form does.
type action struct {
	Label string
	Help  string // what follows from it, shown before it is confirmed
	Tone  string // of its button: primary, danger or none
	// do returns what to tell the operator. That is in the past tense, so that it stays true. The page's data has just been read.
	do func(v *visit, by operator) (notice string, err error)
	// exact means that it is refused once its subject has changed in any way. Otherwise that need only be the same one.
	exact bool
	// leaves means that the page is shown afterwards without the action's id.
	leaves bool
	// previews means that it only leads to a preview. It needs no name, and the page's data is not read for it.
	previews bool
}

type operator struct{ actor, reason string }

func (o operator) options() []engine.OperatorOption {
	return []engine.OperatorOption{engine.Actor(o.actor), engine.Reason(o.reason)}
}

// operation is a method of the engine that needs no more than an id.
type operation func(*engine.Engine, context.Context, string, ...engine.OperatorOption) error

func onID(notice string, apply operation) func(*visit, operator) (string, error) {
	return func(v *visit, by operator) (string, error) {
		return notice, apply(v.engine, v.ctx, v.ID, by.options()...)
	}
}

// dataOf returns what an action's page has read.
func dataOf[View any](v *visit) View {
	view, _ := v.Data.(View) // an action is only on a page with its type
	return view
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

// act does what a form asks and redirects, or else leaves a Refusal for the page to show. Call done once that has been drawn.
func (v *visit) act() (done func()) {
	var err error = errReadOnly
	if !v.ReadOnly {
		err = v.readAction()
	}
	// An action runs to its end even if the browser has gone, and its time counts from when the form has arrived.
	v.ctx, done = context.WithTimeout(context.WithoutCancel(v.r.Context()), patience)
	if err != nil {
		v.fail(err)
		return done
	}
	a, do := v.page.actions[v.field("do")], v.actOnce
	if a.previews {
		do = v.preview
	}
	if v.Refusal = do(a); statusOf(v.Refusal) == http.StatusServiceUnavailable {
		v.fail(v.Refusal)
	}
	return done
}

// preview may be asked for again, as after going back to tick another box.
func (v *visit) preview(a action) error {
	_, err := a.do(v, operator{})
	if err == nil {
		v.redirect(v.next)
	}
	return err
}

func (v *visit) actOnce(a action) error {
	forms, once := store.Of(v.all).DB.Reader(), v.field("once")
	if err := checkOnce(once); err != nil {
		v.spent = true
		return err
	}
	sent, taken, err := sentforms.Get(v.ctx, forms, once)
	var by operator
	if err == nil && !taken {
		by, err = v.prepare(a)
	}
	if err == nil && !taken {
		var first bool
		first, err = sentforms.Take(v.ctx, forms, once, v.digest())
		taken = !first
	}
	switch {
	case statusOf(err) == http.StatusServiceUnavailable:
		return fmt.Errorf("nothing was done: %w", err)
	case err != nil:
		return err
	case taken:
		return v.sentAgain(sent)
	}

	notice, err := a.do(v, by)
	if statusOf(err) == http.StatusServiceUnavailable {
		return fmt.Errorf("this may or may not have been done: %w", err)
	}
	if err != nil {
		_ = sentforms.Release(v.ctx, forms, once) // if that fails, the next sending is told that it may have been acted on
		return err
	}
	v.log.Info("an operator acted", zap.String("page", v.Name), zap.String("action", v.field("do")),
		zap.String("tenant", v.Tenant), zap.String("id", v.ID), zap.String("actor", by.actor))
	if v.Who == "" {
		v.rememberName(by.actor)
	}
	if a.leaves {
		v.query.Del("id")
	}
	next := cmp.Or(v.next, v.Self())
	_ = sentforms.Done(v.ctx, forms, once, next) // without it, the form still cannot be acted on again
	v.leave(next, notice)
	return nil
}

// prepare reads the page as it is now, and refuses a form that was opened on something else.
func (v *visit) prepare(a action) (by operator, err error) {
	if by, err = v.operator(); err == nil {
		err = v.read()
	}
	if err != nil {
		return by, err
	}
	if now := v.subjectOf(v.ID); now.seenBy(a) != v.field("seen") {
		return by, fault.New(fault.Conflict, "nothing was done, since this has changed. The form was opened on %.600s, and there is now %s. Look at it again",
			cmp.Or(v.field("was"), "something else"), cmp.Or(now.String(), "something else"))
	}
	return by, nil
}

// sentAgain waits a little for the first sending to end, as after a double click.
func (v *visit) sentAgain(sent sentforms.Sent) (err error) {
	for tries := 0; sent.Outcome == "" && tries < 10 && err == nil; tries++ {
		time.Sleep(200 * time.Millisecond)
		sent, _, err = sentforms.Get(v.ctx, store.Of(v.all).DB.Reader(), v.field("once"))
	}
	switch v.spent = true; {
	case sent.Outcome == "":
		return fault.New(fault.Conflict, "this form was sent before, and may have been acted on. Look at the page, and send it again only if it is still needed")
	case sent.Digest != v.digest():
		return fault.New(fault.Conflict, "this form has been acted on already, with other values, so nothing was done now. Look at the page, and send it again only if this is needed too")
	}
	v.leave(sent.Outcome, "This form had been sent already, so nothing was done again.")
	return nil
}

func (v *visit) digest() string { return payload.Hash(v.r.PostForm.Encode()) }

func (v *visit) operator() (by operator, err error) {
	if by.actor, by.reason = fault.Text(v.Who), fault.Text(v.field("reason")); by.actor == "" {
		by.actor, err = v.typedName()
	}
	if size := len(v.field("reason")); size > maxReason {
		err = errors.Join(err, fault.New(fault.TooLarge, "the reason is %d bytes, over the limit of %d", size, maxReason))
	}
	return by, err
}

// leave redirects, with a notice that only that page of this console shows.
func (v *visit) leave(to, notice string) {
	if notice != "" {
		v.setCookie(noticeCookie, v.r.Host+" "+payload.Hash(to)+"\n"+notice, time.Minute)
	}
	v.redirect(to)
}

// takeNotice leaves the notice alone for a live refresh, which may be another tab's.
func (v *visit) takeNotice() {
	page, notice, _ := strings.Cut(v.cookie(noticeCookie), "\n")
	if page == v.r.Host+" "+payload.Hash(v.Self()) && v.r.Header.Get("Towpath-Refresh") == "" {
		v.Notice = notice
		v.setCookie(noticeCookie, "", -time.Second)
	}
}

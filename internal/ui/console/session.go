package console

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/store"
	"github.com/towpath-dev/towpath/internal/store/signouts"
)

const (
	minToken, maxToken = 16, 1024
	sessionLife        = 12 * time.Hour
	// A form that comes with no session is carried through the sign-in, if it is no larger than this.
	maxCarried = 256 << 10
	maxSignIn  = 3*maxCarried + 16<<10

	nameCookie   = "towpath_name" // only fills in a form
	noticeCookie = "towpath_notice"
)

// CheckToken refuses a token that could be guessed, or could not be typed. Space around it does not count.
func CheckToken(token string) error {
	switch token = strings.TrimSpace(token); {
	case len(token) < minToken || len(token) > maxToken:
		return fmt.Errorf("the console's token is %d bytes: use %d to %d, such as from `openssl rand -hex 24`", len(token), minToken, maxToken)
	case strings.ContainsFunc(token, unicode.IsControl):
		return errors.New("the console's token must be one line of text")
	}
	return nil
}

var errWrongToken = &fault.Error{Code: "wrong_token", Message: "that is not the console's token"}

// admit finds out who is asking. It reports false if it has answered the request itself.
func (v *visit) admit() bool {
	switch {
	case v.Actor != nil:
		if v.Who = strings.TrimSpace(v.Actor(v.r)); v.Who == "" {
			v.refuseStranger()
		}
	case v.Token == "":
		return true
	case v.r.Method == http.MethodPost && v.Name == "sign-in":
		v.signIn()
	case v.r.Method == http.MethodPost && v.Name == "sign-out":
		v.signOut()
	default:
		v.admitBySession()
	}
	return v.Who != "" && !v.answered
}

// refuseStranger shows nothing but the form that was sent, if there was one.
func (v *visit) refuseStranger() {
	if v.r.Method == http.MethodPost && !v.ReadOnly && v.readForm(maxCarried) == nil {
		v.Unsent = newUnsent(v.Self(), v.r.PostForm)
	}
	if v.Unsent == nil {
		http.Error(v.w, "Sign in to the application first.", http.StatusForbidden)
		return
	}
	v.render("unsent", http.StatusForbidden)
}

func (v *visit) admitBySession() {
	s, valid := v.readSession(time.Now())
	if valid {
		signedOut, err := signouts.Has(v.ctx, store.Of(v.all).DB, s.id)
		if err != nil {
			if v.r.Method == http.MethodPost {
				_ = v.readAction() // only to show it again
			}
			v.fail(fmt.Errorf("your session could not be checked, so nothing was done: %w", err))
			return
		}
		valid = !signedOut
	}
	if !valid {
		view := signInView{Next: v.Self()}
		if v.r.Method == http.MethodPost {
			v.Refusal = errors.New("you are not signed in, so nothing was done")
			if v.readForm(maxCarried) == nil && newUnsent(view.Next, v.r.PostForm) != nil {
				view.Carried = v.r.PostForm.Encode()
			}
		}
		v.Data = view
		v.render("sign-in", http.StatusUnauthorized)
		return
	}
	v.Who = s.name
	if v.Name == "sign-in" {
		v.redirect("./")
	}
}

// signOut deletes the cookie even if the database is down, since whoever asked may now leave the browser to others.
func (v *visit) signOut() {
	v.setCookie(v.sessionCookie(), "", -time.Second)
	if s, valid := v.readSession(time.Now()); valid {
		if err := signouts.Add(v.ctx, store.Of(v.all).DB, s.id, s.expires); err != nil {
			v.fail(fmt.Errorf("this browser is signed out, but a copy of its cookie would still work until it expires or the token is changed: %w", err))
			return
		}
		v.log.Info("signed out", zap.String("actor", s.name), zap.String("from", v.r.RemoteAddr))
	}
	v.redirect("./")
}

func (v *visit) signIn() {
	var name string
	if v.Refusal = v.readForm(maxSignIn); v.Refusal == nil {
		name, v.Refusal = v.typedName()
	}
	// As digests, so that not even the length shows in the time taken.
	given, wanted := sha256.Sum256([]byte(v.field("token"))), sha256.Sum256([]byte(v.Token))
	if v.Refusal == nil && subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		v.Refusal = errWrongToken
		v.log.Warn("a sign-in gave the wrong token", zap.String("from", v.r.RemoteAddr))
	}
	next := ownAddress(v.field("next"))
	if v.Refusal != nil {
		v.Data = signInView{next, v.field("carried")}
		v.render("sign-in", statusOf(v.Refusal))
		return
	}
	v.log.Info("signed in", zap.String("actor", name), zap.String("from", v.r.RemoteAddr))
	v.setCookie(v.sessionCookie(), v.newSession(name, time.Now()), sessionLife)
	v.rememberName(name)
	carried, _ := url.ParseQuery(v.field("carried"))
	if v.Unsent = newUnsent(next, carried); v.Unsent == nil {
		v.redirect(next)
		return
	}
	_, query, _ := strings.Cut(next, "?")
	v.query, _ = url.ParseQuery(query)
	v.Who, v.Tenant = name, cmp.Or(v.query.Get("tenant"), store.DefaultTenant)
	v.render("unsent", http.StatusOK)
}

type signInView struct {
	Next    string
	Carried string // the fields of a form that was sent to it
}

// Browsers keep cookies by host and not by port, so consoles with different tokens need different names.
func (c *console) sessionCookie() string { return "towpath_session_" + c.signature("cookie")[:8] }

// ownAddress rebuilds an address from its parts, so that it can only be one of the console's.
func ownAddress(given string) string {
	name, rawQuery, _ := strings.Cut(given, "?")
	query, _ := url.ParseQuery(rawQuery)
	if _, known := pages[name]; !known {
		name = "./"
	}
	return strings.TrimSuffix(name+"?"+query.Encode(), "?")
}

// session is one sign-in. Its cookie is signed with the token, so every worker with that token
// honours it, and a new token ends it. Only a sign-out is stored.
type session struct {
	id, name string
	expires  time.Time
}

// newSession returns a cookie's text: "SIGNATURE ID EXPIRY NAME".
func (c *console) newSession(name string, now time.Time) string {
	claim := fmt.Sprintf("%s %d %s", rand.Text(), now.Add(sessionLife).Unix(), name)
	return c.signature(claim) + " " + claim
}

func (c *console) signature(claim string) string {
	mac := hmac.New(sha256.New, []byte(c.Token))
	mac.Write([]byte("towpath console sign-in " + claim))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// readSession checks the cookie's signature and expiry, but not whether it was signed out.
func (v *visit) readSession(now time.Time) (s session, valid bool) {
	signature, claim, _ := strings.Cut(v.cookie(v.sessionCookie()), " ")
	parts := strings.SplitN(claim, " ", 3)
	if !hmac.Equal([]byte(signature), []byte(v.signature(claim))) || len(parts) != 3 {
		return s, false
	}
	seconds, err := strconv.ParseInt(parts[1], 10, 64)
	s = session{id: parts[0], name: parts[2], expires: time.Unix(seconds, 0)}
	return s, err == nil && now.Before(s.expires)
}

func (v *visit) typedName() (string, error) {
	name := v.field("actor")
	if name == "" {
		return "", fault.New(fault.Invalid, "give your name, for the record")
	}
	return name, payload.CheckName("your name", name)
}

func (v *visit) rememberName(name string) { v.setCookie(nameCookie, name, 365*24*time.Hour) }

// LastName returns the name that this browser gave last.
func (v *visit) LastName() string { return v.cookie(nameCookie) }

// CanSignOut reports whether the session is the console's own.
func (v *visit) CanSignOut() bool { return v.Token != "" }

// With no Path, a cookie is sent only under the mount point. Lax lets a link in an alert open its page.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure wherever the browser uses HTTPS; elsewhere it would drop the cookie
		Name: name, Value: base64.RawURLEncoding.EncodeToString([]byte(value)), MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https:"),
	})
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	return string(value)
}

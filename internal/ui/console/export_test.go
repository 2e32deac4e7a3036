package console

import (
	"net/http"
	"time"
)

// Actions returns each page's actions.
func Actions() map[string][]string {
	all := map[string][]string{}
	for name, p := range pages {
		all[name] = nil
		for do := range p.actions {
			all[name] = append(all[name], do)
		}
	}
	return all
}

// Session returns the cookie's text for a sign-in at a given time.
func Session(token, name string, at time.Time) string {
	return (&console{Config: Config{Token: token}}).newSession(name, at)
}

// SessionCookie returns the name of a console's session cookie.
func SessionCookie(token string) string {
	return (&console{Config: Config{Token: token}}).sessionCookie()
}

// Once returns an id for a form.
var Once = newOnce

// Impatient has a console's searches stop after their first stride.
func Impatient(handler http.Handler, stride int) http.Handler {
	c, _ := handler.(*console)
	c.search.Patience, c.search.Stride = 0, stride
	return c
}

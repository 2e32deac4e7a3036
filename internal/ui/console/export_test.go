package console

import "time"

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

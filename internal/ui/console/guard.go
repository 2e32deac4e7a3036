package console

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

func setHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin") // under no-referrer, a form would be posted with "Origin: null"
	h.Set("Cache-Control", "no-store")
}

var sameOrigin http.CrossOriginProtection

// screen refuses a request, with a status other than 0, before anything of it is read.
func (c *console) screen(r *http.Request) (status int, why string) {
	if c.Token == "" && c.Actor == nil {
		if why := whyNotLocal(r); why != "" {
			return http.StatusForbidden, "This console has no token, so it answers only a browser on its own machine, and " + why + "."
		}
	}
	switch {
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		return 0, ""
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, "The console takes only GET and POST."
	// The standard check lets a request with neither header pass. A browser always sends one.
	case sameOrigin.Check(r) != nil, r.Header.Get("Sec-Fetch-Site") == "" && r.Header.Get("Origin") == "":
		return http.StatusForbidden, "This form was not sent from the console's own page, so nothing was done. " +
			"If a proxy is in between, have it pass on the Host header."
	}
	return 0, ""
}

// What proxies and tunnels add, besides X-Forwarded-*.
var proxyHeaders = []string{"Forwarded", "Via", "X-Real-Ip", "X-Client-Ip", "True-Client-Ip", "Cf-Connecting-Ip", "X-Original-Forwarded-For"}

// whyNotLocal is empty for a request that came straight from this machine, and was addressed to it.
func whyNotLocal(r *http.Request) string {
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
		return "this request came from another"
	}
	// Another site's name can be made to resolve to this machine, and its scripts would then count as the console's own.
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
	if ip, _ := netip.ParseAddr(host); host != "localhost" && !ip.IsLoopback() {
		return "only as localhost or a loopback address"
	}
	proxied := !r.ProtoAtLeast(1, 1) // the one trace that a bare proxy_pass of nginx leaves
	for name := range r.Header {
		proxied = proxied || strings.HasPrefix(name, "X-Forwarded-") || slices.Contains(proxyHeaders, name)
	}
	if proxied {
		return "this request came through a proxy"
	}
	return ""
}

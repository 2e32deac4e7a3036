package console

import (
	"fmt"
	"html"
	"html/template"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// actsOnText reports whether r is invisible, yet reorders the text around it or acts on a terminal that it is pasted into.
func actsOnText(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// spellControls spells such characters as JSON does. It is applied to a whole page, so no template can forget it.
func spellControls(page []byte) []byte {
	out := make([]byte, 0, len(page))
	for _, r := range string(page) {
		if actsOnText(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// exact is for a field's value, which must be sent back unchanged. It hides from spellControls in character references.
func exact(text string) template.HTML {
	var b strings.Builder
	for _, r := range html.EscapeString(text) {
		if actsOnText(r) {
			fmt.Fprintf(&b, "&#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return template.HTML(b.String()) //nolint:gosec // escaped above
}

// brief cuts text to fit a table's row.
func brief(text string) string {
	const most = 160
	line, _, _ := strings.Cut(text, "\n")
	if cut := fmt.Sprintf("%.*s", most, line); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}

// compact puts indented JSON on one line.
func compact(indented string) string { return strings.Join(strings.Fields(indented), " ") }

// sentence gives a message its capital, unless it begins with a name.
func sentence(message any) string {
	text := fmt.Sprint(message)
	first, _, _ := strings.Cut(text, " ")
	if text == "" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// A remedy names commands between backquotes, or ends in one.
var command = regexp.MustCompile("`([^`]+)`|(?:^|: )((?:towpath|SELECT|ROLLBACK) .*)$")

// remedy marks the commands in a piece of advice.
func remedy(advice string) template.HTML {
	marked := command.ReplaceAllStringFunc(html.EscapeString(advice), func(found string) string {
		if found[0] == '`' {
			return "<code>" + strings.Trim(found, "`") + "</code>"
		}
		rest, inSentence := strings.CutPrefix(found, ": ")
		if rest = `<code class="command">` + rest + "</code>"; inSentence {
			return ": " + rest
		}
		return rest
	})
	return template.HTML(marked) //nolint:gosec // escaped above
}

// tone returns the colour of a status or an outcome.
func tone(status any) string {
	switch fmt.Sprint(status) {
	case "completed", "succeeded", "active", "ready", "ok", "passed", "closed", "done", "valid":
		return "good"
	case "failed", "blocked", "dead_letter", "compensation_failed", "terminated", "problem", "inactive", "flagged", "not ready", "refused", "unmatched", "revoked", "expired":
		return "bad"
	case "unknown", "held", "paused", "retrying", "warning", "expiring", "stale", "open", "forced", "recovering", "undecided", "doubt", "unseen":
		return "warn"
	case "running", "settling", "compensating", "started", "reopened", "selected", "checking", "applying":
		return "busy"
	case "waiting", "timed out":
		return "wait"
	}
	return "plain"
}

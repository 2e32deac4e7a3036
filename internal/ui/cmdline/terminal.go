package cmdline

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// actsOnTerminal reports whether printing r could move the cursor, begin an
// escape sequence, or reorder the text around it.
func actsOnTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Text returns a user's text as one line that is safe to print. What a terminal
// would act on is spelled as in Go, such as \x1b.
func Text(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if actsOnTerminal(r) || (r == utf8.RuneError && size == 1) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// JSON returns valid JSON in a form that is safe to print, and has the same value.
func JSON(data []byte) string {
	var b strings.Builder
	for _, r := range string(data) {
		// A bare CR, LF or tab can only stand between tokens, and the rest only in strings.
		switch {
		case r == '\r':
		case r != '\n' && r != '\t' && actsOnTerminal(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

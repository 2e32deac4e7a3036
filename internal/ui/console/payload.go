package console

import (
	"encoding/json"
	"html"
	"html/template"
	"regexp"
	"strings"

	"github.com/towpath-dev/towpath/internal/fault"
)

const (
	maxShown  = 32 << 10 // bytes of one payload on a page
	maxIndent = 16
)

// shownJSON is the start of a payload, laid out for reading.
type shownJSON struct {
	HTML template.HTML
	Size int
	Cut  bool
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?(?:\s*:)?|\{\s*\}|\[\s*\]|[^\s"{}\[\],]+|\S`)

// showJSON copies each token as it is, so that numbers stay exact. Unlike json.Indent
// it can stop part of the way, and deep nesting does not multiply its output.
func showJSON(data json.RawMessage) shownJSON {
	var b strings.Builder
	var depth int
	newLine := func() { b.WriteString("\n" + strings.Repeat("  ", min(max(depth, 0), maxIndent))) }
	write := func(class, token string) {
		b.WriteString(`<span class="` + class + `">` + html.EscapeString(token) + `</span>`)
	}
	for _, token := range jsonToken.FindAllString(string(data[:min(len(data), maxShown)]), -1) {
		switch {
		case token == "{", token == "[":
			depth++
			fallthrough
		case token == ",":
			b.WriteString(token)
			newLine()
		case token == "}", token == "]":
			depth--
			newLine()
			b.WriteString(token)
		case token[0] != '"':
			write("literal", token)
		case strings.HasSuffix(token, ":"):
			write("key", token+" ")
		default:
			write("string", token)
		}
	}
	return shownJSON{template.HTML(b.String()), len(data), len(data) > maxShown} //nolint:gosec // escaped above
}

// download answers with the whole input or output of a run or an effect, as it is stored.
func download(v *visit) (any, error) {
	var parts map[string]json.RawMessage
	switch v.query.Get("of") {
	case "run":
		run, err := v.engine.GetRun(v.ctx, v.ID)
		if err != nil {
			return nil, err
		}
		parts = map[string]json.RawMessage{"input": run.Input, "output": run.Output}
	case "effect":
		effect, err := v.engine.GetEffect(v.ctx, v.ID)
		if err != nil {
			return nil, err
		}
		parts = map[string]json.RawMessage{"input": effect.Input, "output": effect.Output}
	}
	part := v.query.Get("part")
	if len(parts[part]) == 0 {
		return nil, fault.New(fault.NotFound, "there is no such payload")
	}
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+part+`.json"`)
	v.answered = true
	_, _ = v.w.Write(parts[part])
	return parts[part], nil
}

// Package fault defines the errors that every layer shares and the form in
// which a failure is stored.
package fault

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Error is a failure that can be stored and read back. The engine's public
// error type is an alias of it.
type Error struct {
	// Code identifies the kind of failure. Two errors match, in the sense of
	// errors.Is, when their codes are equal.
	Code string
	// Message is the whole text of the failure.
	Message string
	// Details is optional JSON that travels with the error.
	Details json.RawMessage

	also []string // codes of the other errors that were wrapped or joined in
}

// The errors that Towpath itself reports.
var (
	NotFound  = &Error{Code: "not_found", Message: "not found"}
	Conflict  = &Error{Code: "conflict", Message: "conflict"}
	TooLarge  = &Error{Code: "too_large", Message: "too large"}
	Invalid   = &Error{Code: "invalid", Message: "invalid"}
	Timeout   = &Error{Code: "timeout", Message: "timed out"}
	Cancelled = &Error{Code: "cancelled", Message: "cancelled"}
	Pending   = &Error{Code: "pending", Message: "not finished yet"}
	Unknown   = &Error{Code: "unknown", Message: "the outcome is unknown"}

	Failed     = &Error{Code: "error", Message: "failed"}
	Panic      = &Error{Code: "panic", Message: "panic"}
	Terminated = &Error{Code: "terminated", Message: "terminated"}
	Blocked    = &Error{Code: "blocked", Message: "blocked"}
)

// Stored error text and details are cut to these sizes.
const (
	maxMessage = 16 << 10
	maxDetails = 64 << 10
	maxCodes   = 64
)

// New returns an error that matches kind.
func New(kind *Error, format string, args ...any) *Error {
	return &Error{Code: kind.Code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an *Error whose code this error carries.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	if !ok || e == nil || t == nil {
		return false
	}
	code := Text(t.Code) // as it would have been stored
	return t.Code == e.Code || code == e.Code || slices.Contains(e.also, code)
}

// From flattens any error into one that can be stored. It keeps the whole text,
// the details of the outermost *Error, and the code of every *Error inside.
func From(err error) (flat *Error) {
	defer func() {
		// Typically a nil pointer in an error interface.
		if p := recover(); p != nil {
			flat = New(Failed, "an error of type %T that panics when read: %s", err, Text(fmt.Sprint(p)))
		}
	}()
	flat = &Error{Message: Text(err.Error())}
	Walk(err, func(err error) {
		e, ok := err.(*Error) //nolint:errorlint // Walk does the unwrapping
		if !ok || e.Code == "" {
			return
		}
		if flat.Code == "" {
			flat.Code, flat.Details = Text(e.Code), e.Details
		}
		for _, code := range append([]string{e.Code}, e.also...) {
			if code = Text(code); code != flat.Code && len(flat.also) < maxCodes && !slices.Contains(flat.also, code) {
				flat.also = append(flat.also, code)
			}
		}
	})
	if flat.Code == "" {
		flat.Code = Failed.Code
	}
	if d := flat.Details; len(d) > 0 && !storable(d) {
		flat.Details = nil
		flat.Message += fmt.Sprintf(" (details dropped: they must be valid JSON of at most %d bytes)", maxDetails)
	}
	return flat
}

// storable also tests details a level down, where they are stored: the decoder limits depth.
func storable(details []byte) bool {
	return len(details) <= maxDetails && utf8.Valid(details) && json.Valid(details) && json.Valid(fmt.Appendf(nil, "[%s]", details))
}

// Walk visits err and every error that it wraps, outermost first.
func Walk(err error, visit func(error)) {
	if err == nil {
		return
	}
	visit(err)
	for _, inner := range Unwrap(err) {
		Walk(inner, visit)
	}
}

// Unwrap returns the errors that err wraps directly.
func Unwrap(err error) []error {
	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); inner != nil {
			return []error{inner}
		}
	case interface{ Unwrap() []error }:
		return e.Unwrap()
	}
	return nil
}

// Doubt returns a copy of a call's failure that matches Unknown too, since the call may have happened all the same.
func Doubt(e *Error) *Error {
	if e.Is(Unknown) {
		return e
	}
	return &Error{Code: e.Code, Message: e.Message, Details: e.Details, also: append([]string{Unknown.Code}, e.also...)}
}

// GivenUp is the error of a call that will not be looked into further.
func GivenUp(message string) *Error { return Doubt(&Error{Code: "dead_letter", Message: message}) }

// Recode returns a copy of e in which each code has been through rename.
func Recode(e *Error, rename func(code string) string) *Error {
	out := &Error{Code: rename(e.Code), Message: e.Message, Details: e.Details}
	for _, code := range e.also {
		out.also = append(out.also, rename(code))
	}
	return out
}

// Text makes s fit a Postgres text column: no NUL, valid UTF-8, bounded length.
func Text(s string) string {
	// Cut last, since a replacement is longer than the byte that it stands for.
	clean := strings.ReplaceAll(strings.ToValidUTF8(s[:min(len(s), maxMessage)], "\uFFFD"), "\x00", "\uFFFD")
	if max(len(s), len(clean)) <= maxMessage {
		return clean
	}
	return fmt.Sprintf("%s... (%d bytes in all)", strings.ToValidUTF8(clean[:min(len(clean), maxMessage-64)], ""), len(s))
}

type stored struct {
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details,omitempty"`
	Also    []string        `json:"also,omitempty"`
}

// MarshalJSON writes the form that the SQL views show.
func (e *Error) MarshalJSON() ([]byte, error) {
	return json.Marshal(stored{e.Code, e.Message, e.Details, e.also})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Error) UnmarshalJSON(data []byte) error {
	var s stored
	err := json.Unmarshal(data, &s)
	*e = Error{s.Code, s.Message, s.Details, s.Also}
	return err
}

// Encode returns the stored form of err, or nil for no error.
func Encode(err error) []byte {
	if err == nil {
		return nil
	}
	data, _ := From(err).MarshalJSON() // From leaves nothing that cannot be encoded
	return data
}

// Decode reads what Encode wrote. It returns nil for no data.
func Decode(data []byte) *Error {
	if len(data) == 0 {
		return nil
	}
	var e Error
	if err := e.UnmarshalJSON(data); err != nil {
		return New(Failed, "%s", data)
	}
	return &e
}

package configfile

import (
	"errors"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/towpath-dev/towpath/internal/ui/cmdline"
)

// readPlain hands a value's text to a function, whether or not it is in quotes. It
// runs during decoding, and so its error has the value's place.
func readPlain(raw []byte, read func(text string) error) error {
	var parsed struct{ Value any }
	_ = toml.Unmarshal(append([]byte("value = "), raw...), &parsed) // a table's body does not parse
	text := string(raw)
	switch value := parsed.Value.(type) {
	case nil, []any, map[string]any:
		return errors.New("a key that takes one plain value is given a table or a list")
	case string:
		text = value
	}
	if err := read(text); err != nil {
		return unstable.NewParserError(raw, "%v", err)
	}
	return nil
}

// Setting hands a plain value's text to a function.
type Setting struct {
	Set func(text string) error

	seen bool
}

// UnmarshalTOML implements unstable.Unmarshaler.
func (s *Setting) UnmarshalTOML(raw []byte) error {
	return readPlain(raw, func(text string) error {
		if s.seen {
			return errors.New("this key is given twice, in two spellings: remove one")
		}
		s.seen = true
		return s.Set(text)
	})
}

// Duration is a length of time, such as "90s" or "2 weeks".
type Duration struct {
	time.Duration
}

// UnmarshalTOML implements unstable.Unmarshaler.
func (d *Duration) UnmarshalTOML(raw []byte) error {
	return readPlain(raw, func(text string) (err error) {
		d.Duration, err = cmdline.Duration("the duration", text)
		return err
	})
}

// Date is a date, with or without a time of day, whose zone is given elsewhere.
type Date struct {
	text string
}

// UnmarshalTOML implements unstable.Unmarshaler.
func (d *Date) UnmarshalTOML(raw []byte) error {
	return readPlain(raw, func(text string) error {
		d.text = text
		_, err := cmdline.LocalTime("the date", text, time.UTC, false)
		return err
	})
}

// In returns the date in a zone, or zero if there was none. A bare date is its first instant, or with end its last.
func (d Date) In(what string, zone *time.Location, end bool) (time.Time, error) {
	if d.text == "" {
		return time.Time{}, nil
	}
	return cmdline.LocalTime(what, d.text, zone, end)
}

// Package configfile reads a TOML file as people save it, and says where it is wrong.
package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/towpath-dev/towpath/internal/textfile"
)

// MaxSize is the most bytes in a file.
const MaxSize = 1 << 20

// Key is a top-level key, and a pointer to where its value goes.
type Key struct {
	Name   string
	Target any
}

// Read decodes a file into the targets of its keys. Any other key is an error.
func Read(path string, keys []Key) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return err
	}
	return Decode(path, data, keys)
}

// Decode is Read for a file's bytes.
func Decode(name string, data []byte, keys []Key) error {
	if len(data) > MaxSize {
		return fmt.Errorf("%s is over the limit of %d bytes", name, MaxSize)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // TOML has no other use for one
	if err := checkNesting(name, text); err != nil {
		return err
	}
	// Which keys there are depends on the program, so their struct is made here.
	fields := make([]reflect.StructField, len(keys))
	for i, key := range keys {
		fields[i] = reflect.StructField{Name: fmt.Sprint("Key", i), Type: reflect.TypeOf(key.Target).Elem(), Tag: reflect.StructTag(`toml:"` + key.Name + `"`)}
	}
	root := reflect.New(reflect.StructOf(fields))
	for i, key := range keys {
		root.Elem().Field(i).Set(reflect.ValueOf(key.Target).Elem())
	}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(root.Interface()); err != nil {
		return source{name, text, root.Elem().Type()}.explain(err)
	}
	for i, key := range keys {
		reflect.ValueOf(key.Target).Elem().Set(root.Elem().Field(i))
	}
	return nil
}

type source struct {
	name string
	text []byte
	root reflect.Type
}

const maxReported = 10

// explain never quotes a line of the file, which may hold a password.
func (s source) explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var errs []error
		for _, e := range unknown.Errors[:min(len(unknown.Errors), maxReported)] {
			errs = append(errs, s.at(&e, unknownKey(s.root, e.Key())))
		}
		return errors.Join(errs...)
	}
	e, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", s.name, strings.TrimPrefix(err.Error(), "toml: "))
	}
	message := strings.TrimPrefix(e.Error(), "toml: ")
	line, _ := e.Position()
	switch m := mismatch.FindStringSubmatch(message); {
	case m != nil:
		message = fmt.Sprintf("%s must be %s", cmp.Or(strings.Join(e.Key(), "."), "this"), wanted(m[1]))
	case strings.Contains(message, "levels deep"): // the parser's own limit, which is far beyond ours
		message = tooDeep
	case oddSpace.Match(s.line(line)):
		message = "this line has a no-break or other unusual space: use a plain one"
	case unquoted.Match(s.line(line)) && syntax.MatchString(message):
		message = `this value needs straight quotes around it, as in key = "30s"`
	}
	return s.at(e, message)
}

var (
	mismatch = regexp.MustCompile(`^cannot (?:decode TOML|store) .* (?:of type|into|in) (?:an? )?(\S+)$`)
	syntax   = regexp.MustCompile(`^(strings must|unexpected|expected|incomplete)`)
	oddSpace = regexp.MustCompile(`^[^#"']*[^\PZ ]`)
	unquoted = regexp.MustCompile(`^[^=#"']*=\s*(\d[\d.]*\s*[a-zA-Z/]|[^\s"'\[{\d+-])`)
)

func wanted(goType string) string {
	switch {
	case goType == "bool":
		return "true or false, with no quotes"
	case goType == "string":
		return "text in quotes"
	case strings.HasPrefix(goType, "int"):
		return "a whole number, with no quotes"
	case strings.HasPrefix(goType, "[]"), goType == "slice":
		return "a list in square brackets"
	}
	return "a table, under a heading such as [section.name]"
}

func (s source) line(number int) []byte {
	lines := bytes.SplitN(s.text, []byte("\n"), number+1)
	return lines[min(number, len(lines))-1]
}

func (s source) at(e *toml.DecodeError, message string) error {
	line, column := e.Position()
	return fmt.Errorf("%s, line %d, column %d: %s", s.name, line, column, message)
}

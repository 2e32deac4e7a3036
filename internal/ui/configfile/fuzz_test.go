package configfile_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/testutil/fuzztest"
	"github.com/towpath-dev/towpath/internal/ui/configfile"
)

type entry struct {
	Input   any                 `toml:"input"`
	Tenants []string            `toml:"tenants"`
	Every   configfile.Duration `toml:"every"`
	From    configfile.Date     `toml:"from"`
}

// decode returns what a file says as text, in which NaN equals itself.
func decode(file []byte) (string, error) {
	var lease string
	queues, entries := map[string]int{}, map[string]entry{}
	err := configfile.Decode("f.toml", file, []configfile.Key{
		{Name: "lease", Target: &configfile.Setting{Set: func(text string) error {
			lease = text
			return nil
		}}},
		{Name: "queues", Target: &queues}, {Name: "schedules", Target: &entries},
	})
	return fmt.Sprint(lease, queues, entries), err
}

// A file is TOML if it is taken, and has a short refusal that names it if not. Saved by Windows as UTF-16, it reads the same.
func FuzzAFileReadsTheSameInAnyEncoding(f *testing.F) {
	for _, file := range fuzztest.Corpus(
		"lease = '45s' # für alle\n[queues]\neffects = 8\n", "lease = 30\nqueues = {a = 1, 'b c' = 0x10}",
		"[schedules.a]\nevery = \"2w\"\nfrom = 2030-01-04 09:00:00\ntenants = ['x', \"y\"]\n",
		"schedules.a.input = {n = [1.5, true, 1979-05-27], s = \"\"\"a\nb\"\"\"}\n[schedules.b]\nfrom = '4 Jan 2030'\n[[schedules.b.input]]",
	) {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		read, err := decode(file)
		if err != nil {
			require.Regexp(t, `^f\.toml\b`, err.Error())
			require.Less(t, len(err.Error()), 5000)
		}
		if !utf8.Valid(file) || bytes.ContainsAny(file, "\r\x00\uFEFF") {
			return
		}
		if err == nil {
			require.NoError(t, toml.Unmarshal(file, new(map[string]any)))
		}
		windows := "\uFEFF" + string(bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")))
		wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
		if len(wide) <= configfile.MaxSize {
			again, againErr := decode(wide)
			require.Equal(t, fmt.Sprint(read, err), fmt.Sprint(again, againErr))
		}
	})
}

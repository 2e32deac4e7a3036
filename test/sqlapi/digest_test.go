package sqlapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/payload"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// writer spells random JSON in all the ways that the grammar allows.
type writer struct {
	*rand.Rand
	strings.Builder
}

func (w *writer) oneOf(choices ...string) { w.WriteString(choices[w.IntN(len(choices))]) }

func (w *writer) token(choices ...string) {
	w.oneOf("", "", "", " ", "\r\n", "\t ")
	w.oneOf(choices...)
}

// Few pieces make up a string, so that keys often tie or differ only in spelling.
func (w *writer) text() {
	w.token(`"`)
	for range w.IntN(4) {
		switch w.IntN(4) {
		case 0:
			w.oneOf("a", "b", "A", `\u0061`, "é", `\u00e9`, `\u00E9`, "😀", `\ud83d\ude00`, `\uD83D\uDE00`, "\uFFFD", `\uffff`, "\u2028", "\x7f")
		case 1:
			w.oneOf(`\"`, `\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`, `\u0022`, `\u005c`, `\u005C`, `\u0000`, `\ud800`, `\uDBFF`, `\udc00`, `\uDFFF`)
		case 2:
			w.oneOf("{", "}", "[", "]", "[]", ":", ",", " ", "!", "/", "u0041", "n", "ud800", "0A", "&")
		default:
			fmt.Fprintf(w, []string{`\u%04x`, `\u%04X`}[w.IntN(2)], w.IntN([]int{0x24, 0x100, 0x10000}[w.IntN(3)]))
		}
	}
	w.oneOf(`"`, `"`, `" `)
}

func (w *writer) value(depth int) {
	switch kind := w.IntN(3 + 4*min(depth, 1)); kind {
	case 0:
		w.token("null", "true", "false", "0", "-0", "1.10", "1e400", "1E+2", "-1e-999999", "123456789012345678901234567890")
	case 1, 2:
		w.text()
	default:
		brackets := []string{"[]", "{}"}[min(kind-3, 1)]
		w.token(brackets[:1])
		for i := range w.IntN(6) {
			if i > 0 {
				w.token(",")
			}
			if brackets == "{}" {
				w.text()
				w.token(":")
			}
			w.value(depth - 1)
		}
		w.token(brackets[1:])
	}
}

func TestAnyJSONIsStoredAndDigestedAsInGo(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	docs := make([]string, 2000)
	for seed := range docs {
		w := &writer{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		w.value(1 + seed%4)
		docs[seed] = w.String()
	}
	r.Exec(`SELECT towpath.enqueue_effect('charge', n::text, doc) FROM unnest($1::text[]) WITH ORDINALITY AS d(doc, n)`, docs)

	stored := testenv.Value[[]string](r, `SELECT array_agg(input::text ORDER BY pk) FROM towpath.effect`)
	canonical := testenv.Value[[]string](r, `SELECT array_agg(towpath.json_canonical(input::text) ORDER BY pk) FROM towpath.effect`)
	digests := testenv.Value[[][]byte](r, `SELECT array_agg(digest ORDER BY pk) FROM towpath.effect`)
	for seed, doc := range docs {
		var compact bytes.Buffer
		require.NoError(t, json.Compact(&compact, []byte(doc)))
		require.Equal(t, compact.String(), stored[seed], "seed %d", seed)
		require.Equal(t, string(payload.Canonical([]byte(doc))), canonical[seed], "seed %d: %s", seed, doc)
		require.Equal(t, payload.Digest([]byte(doc)), digests[seed], "seed %d", seed)
	}
}

func TestTheDepthLimitIsThatOfGo(t *testing.T) {
	t.Parallel()
	r := testenv.New(t)
	for seed := range uint64(10) {
		w := &writer{Rand: rand.New(rand.NewPCG(seed, 1))}
		closers := ""
		for range payload.MaxDepth - 1 {
			if w.IntN(2) == 0 {
				w.WriteString("[[],")
				w.value(0)
				w.WriteString(",")
				closers = ",{}]" + closers
			} else {
				w.WriteString(`{"z":{},`)
				w.text()
				w.WriteString(":")
				closers = "}" + closers
			}
		}
		deepest, over := w.String()+"[1]"+closers, w.String()+"[{}]"+closers
		require.NoError(t, payload.Check("it", []byte(deepest), payload.DefaultMaxBytes))
		id := testenv.Value[string](r, `SELECT towpath.start_workflow('order', '', $1)`, deepest)
		require.Equal(t, payload.Digest([]byte(deepest)), testenv.Value[[]byte](r, `SELECT digest FROM towpath.run WHERE id = $1`, id))
		require.Error(t, payload.Check("it", []byte(over), payload.DefaultMaxBytes))
		require.Contains(t, refused(r, "TP413", `SELECT towpath.start_workflow('order', '', $1)`, over), "1000 levels")
	}
	refused(r, "TP413", `SELECT towpath.start_workflow('order', '', repeat('[', 500000) || repeat(']', 500000))`)
}

// BenchmarkEnqueueBySize fails if a byte of the largest payload costs over three times what one of a 16th of its size does.
func BenchmarkEnqueueBySize(b *testing.B) {
	list := func(item string) func(int) string {
		return func(size int) string { return "[" + strings.Repeat(item+",", size/(len(item)+1)-1) + "0]" }
	}
	for name, build := range map[string]func(size int) string{
		"text":    func(size int) string { return `{"b":"` + strings.Repeat(`é \n\u00e9\"`, size/13-2) + `","a":1}` },
		"records": list(`{"sku": "A-1042", "name": "A widget of some kind", "price": 1999, "tags": ["new", "sale"]}`),
		"towers":  list(strings.Repeat(`{"b":0,"a":`, 990) + "0" + strings.Repeat("}", 990)),
		"deep": func(size int) string {
			return strings.Repeat(`{"b":0,"a":`, 990) + `"` + strings.Repeat("x", size-12000) + `"` + strings.Repeat("}", 990)
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := testenv.New(b)
			var perByte []float64
			for _, size := range []int{payload.DefaultMaxBytes / 16, payload.DefaultMaxBytes} {
				b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
					doc := build(size)
					for b.Loop() {
						_, err := r.Pool.Exec(r.Ctx, r.SQL(`SELECT towpath.enqueue_effect('charge', '', $1)`), doc)
						require.NoError(b, err)
					}
					perByte = append(perByte, float64(b.Elapsed())/float64(b.N*size))
				})
			}
			if len(perByte) == 2 {
				require.Less(b, perByte[1], 3*perByte[0])
			}
		})
	}
}

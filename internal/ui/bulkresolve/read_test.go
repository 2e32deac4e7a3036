package bulkresolve

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/reconcile"
)

func TestAFileGivesTheSameRowsHoweverItWasSaved(t *testing.T) {
	want := []Row{
		{Key: "tp_1", Outcome: reconcile.Succeeded, Reference: "9007199254740993", Result: []byte(`{"a":1,"b":2}`)},
		{ID: "b", Outcome: reconcile.NotApplied, Attempt: 2},
	}
	const clean = "key,id,outcome,reference,result,attempt\ntp_1,,succeeded,9007199254740993,\"{\"\"a\"\":1,\"\"b\"\":2}\",\n,b,not_applied,,,2\n"
	const result = `"{""a"":1,""b"":2}"`
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"title":        "Charges, \"March\n\n" + clean + ",,,,,\n\n",
		"semicolons":   "sep=;\nIdempotency Key; ID; Outcome; Reference; Result; Attempt;\n TP_1 ;;Succeeded;9007199254740993; " + result + "\n;;\n;b;Not applied;;;2;\n",
		"tabs":         "amount\tkey\tid\toutcome\treference\tresult\tattempt\n5\ttp_1\t\tsucceeded\t9007199254740993\t" + result + "\n\t\tb\tnot-applied\t\t\t2",
		"JSON Lines": "\ufeff" + `{"Key": "tp_1", "id": null, "outcome": "succeeded", "reference": 9007199254740993, "result": {"a":1,"b":2}, "x": [1]}` +
			"\r\n\r\n" + `{"effect_id": "b", "outcome": "NOT_APPLIED", "attempt": 2.0, "result": null}`,
	} {
		t.Run(name, func(t *testing.T) {
			f, err := Read(strings.NewReader(text))
			require.NoError(t, err)
			for i := range f.Rows {
				f.Rows[i].Line = 0
			}
			require.Equal(t, want, f.Rows)
		})
	}
}

func TestAFileOfTheWrongShapeIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		" \n":                                  "empty",
		"key,status\ntp_1,paid":                `the columns "outcome"`,
		"key,Idempotency-Key,outcome":          "two columns hold the key",
		"title\nid,outcome\na,\"succeeded\nb,": "line 3",
		`[{"id": "a"}]`:                        "JSON array",
		"{\"id\": \"a\"}\n{\"id\":":            "line 2 is not JSON",
		"{\"id\": \"a\"}\n7":                   "line 2 is not a JSON object",
		"id,outcome\ncaf\xe9,succeeded":        "save it as UTF-8",
	} {
		_, err := Read(strings.NewReader(text))
		require.ErrorContains(t, err, cause)
	}
	for _, text := range []string{strings.Repeat(" ", MaxBytes+1), "id,outcome\n" + strings.Repeat("a\n", MaxRows+1)} {
		_, err := Read(strings.NewReader(text))
		require.ErrorIs(t, err, engine.ErrTooLarge)
	}
}

func TestAnUnusableRowSaysWhy(t *testing.T) {
	const header = "id,outcome,reference,result,attempt\n"
	for text, problem := range map[string]string{
		header + ",succeeded":                                           "neither a key nor an id",
		header + "a,failed":                                             `its outcome is "failed"`,
		header + "a,succeeded,1.23E+17":                                 "rounded",
		header + "a,succeeded,,ch_1":                                    "not JSON",
		header + "a,not-applied,,1":                                     "only a success",
		header + "a,not-applied,,,0":                                    "its attempt",
		header + "a,succeeded,,[1,2,3]":                                 "6 cells",
		`{"id": ["a"], "outcome": "succeeded"}`:                         "neither text nor a number",
		`{"id": "a", "outcome": "succeeded", "Outcome": "not-applied"}`: "outcome twice",
	} {
		f, err := Read(strings.NewReader(text))
		require.NoError(t, err)
		require.Contains(t, f.Rows[0].Problem, problem)
	}
}

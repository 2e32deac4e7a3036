package payload_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

type (
	orderLine struct {
		SKU   string `json:"sku"`
		Cents int    `json:"cents"`
	}
	stamped struct{ At time.Time }
	basket  struct {
		stamped

		Lines  []orderLine          `json:"lines"`
		ByName map[string]orderLine `json:"by_name,omitempty"`
		Coupon string               `json:"coupon,omitempty"`
		Gift   *basket              `json:"gift,omitempty"`
		Raw    json.RawMessage      `json:"raw,omitempty"`
		Hidden int                  `json:"-"`
	}
)

func TestAShapeIsAJSONSchema(t *testing.T) {
	const line = `{"type": "object", "properties": {"sku": {"type": "string"}, "cents": {"type": "integer"}}, "required": ["sku", "cents"]}`
	published := payload.ShapeOf[basket]().JSON()
	var schema struct{ Properties map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal(published, &schema))
	require.Len(t, schema.Properties, 6)
	require.JSONEq(t, `{"type": "string", "format": "date-time"}`, string(schema.Properties["At"]))
	require.JSONEq(t, `{"type": ["array", "null"], "items": `+line+`}`, string(schema.Properties["lines"]))
	require.JSONEq(t, `{"type": ["object", "null"], "additionalProperties": `+line+`}`, string(schema.Properties["by_name"]))
	require.JSONEq(t, `{}`, string(schema.Properties["raw"]))

	read, err := payload.ReadShape(published)
	require.NoError(t, err)
	require.Equal(t, published, read.JSON())
	_, err = payload.DecodeStrictly[basket]([]byte(read.Example()))
	require.NoError(t, err)
	require.EqualError(t, read.Check([]byte(`{"lines": [{}, {"cents": "5"}]}`)), `its part "lines[1].cents" is a string, not an integer`)
	require.ErrorContains(t, read.Check([]byte(`{"At": "tomorrow"}`)), "is not a time")
}

func TestWhatLooksLikeARenameDoesNotDecode(t *testing.T) {
	const rest = `"At": null, "lines": []`
	for text, refusal := range map[string]struct{ asInput, asResult string }{
		`{}`:                                                       {},
		`{` + rest + `, "raw": 1, "new": 5}`:                       {},
		`{"lines": [], "When": 0}`:                                 {},
		`{` + rest + `, "raw": {"new": 1}}`:                        {},
		`{` + rest + `, "raw": 1, "voucher": "x"}`:                 {"", `"voucher" and lacks "coupon"`},
		`{` + rest + `, "coupons": "x"}`:                           {`"coupons" and lacks "coupon"`, `"coupons"`},
		`{"At": null, "lines": [{"sku": "a", "total": 1}]}`:        {`"lines[0]" has the unknown key "total" and lacks "cents"`, "total"},
		`{"by_name": {"a": {"sku": "a", "total": 1}}}`:             {`"by_name.a" has`, "total"},
		`{"gift": {"gift": {"lines": [{"sku": "a", "cent": 1}]}}}`: {`"gift.gift.lines[0]" has`, "cent"},
	} {
		for want, decode := range map[*string]func([]byte) (basket, error){&refusal.asInput: payload.Decode[basket], &refusal.asResult: payload.DecodeResult[basket]} {
			if _, err := decode([]byte(text)); *want == "" {
				require.NoError(t, err, text)
			} else {
				require.ErrorContains(t, err, *want, text)
			}
		}
	}
}

func refusalOf[T any](v T) error {
	_, err := payload.Encode("it", v, payload.DefaultMaxBytes)
	return err
}

func TestAValueThatWouldComeBackChangedIsRefused(t *testing.T) {
	type secretive struct{ cents int }
	for want, err := range map[string]error{
		`"lines[0].sku" is not valid UTF-8`: refusalOf(basket{Lines: []orderLine{{SKU: "\xe9"}}}),
		"has a key that is not valid UTF-8": refusalOf(map[string]int{"\xe9": 1}),
		`"note" is not valid UTF-8`:         refusalOf(map[string]any{"note": "\xe9"}),
		`"Err" is the interface error`:      refusalOf(struct{ Err error }{errors.New("lost")}),
		"has no field that JSON keeps":      refusalOf([]secretive{{5}}),
		"whose offset has seconds":          refusalOf(stamped{time.Now().In(time.FixedZone("", 561))}),
	} {
		require.ErrorIs(t, err, fault.Invalid, want)
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, refusalOf(basket{Coupon: "\uFFFD", Raw: []byte(`"\ufffd"`)}))
	require.NoError(t, refusalOf(struct{ Err error }{}))
}

func TestATimeIsTheSameOnEveryHost(t *testing.T) {
	if os.Getenv("TZ") != "Europe/Paris" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		cmd.Env = append(os.Environ(), "TZ=Europe/Paris", "GORACE=atexit_sleep_ms=0")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	const january = `"2030-01-15T09:00:00+01:00"`
	v, err := payload.Decode[struct {
		basket

		Times map[string][]*time.Time
	}]([]byte(`{"At": ` + january + `, "gift": {"At": ` + january + `}, "Times": {"a": [` + january + `]}}`))
	require.NoError(t, err)
	for _, at := range []time.Time{v.At, v.Gift.At, *v.Times["a"][0]} {
		require.Equal(t, "2030-07-15T09:00:00+01:00", at.AddDate(0, 6, 0).Format(time.RFC3339))
	}
}

func TestAnEarlierFormIsFoundFromItsDigest(t *testing.T) {
	type grown struct {
		Lines []orderLine
		Tries int
		Limit *int
		Seen  map[string]int
		At    time.Time
	}
	today, err := payload.Encode("it", grown{Lines: []orderLine{{SKU: "a"}, {SKU: "b"}}, Limit: new(0), Seen: map[string]int{"a": 0}}, 1000)
	require.NoError(t, err)
	for then, same := range map[string]bool{
		`{"Lines": [{"sku": "a"}, {"sku": "b"}], "Tries": 0, "Limit": 0, "Seen": {"a": 0}}`: true,
		`{"Lines": [{"sku": "a"}, {"sku": "b"}], "Tries": 0, "Seen": {"a": 0}}`:             false,
		`{"Lines": [{"sku": "a"}, {"sku": "b"}], "Tries": 0, "Limit": 0, "Seen": {}}`:       false,
	} {
		digest := string(payload.Digest([]byte(then)))
		require.Equal(t, same, payload.Meaning(payload.MeaningTo[grown]).HadForm(today, func(d []byte) bool { return string(d) == digest }), then)
	}
}

type (
	tender  interface{ total() int }
	cash    struct{ Cents int }
	receipt struct{ Paid tender }
	tagged  struct {
		Total int
		Note  string `json:",omitempty"`
	}
)

func (c cash) total() int { return c.Cents }

func (r *receipt) UnmarshalJSON(data []byte) error {
	var plain struct{ Paid cash }
	err := json.Unmarshal(data, &plain)
	r.Paid = plain.Paid
	return err
}

func (t tagged) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"Total": t.Total, "Kind": "invoice"})
}

func TestATypeWithItsOwnJSONIsTrusted(t *testing.T) {
	require.NoError(t, refusalOf(receipt{cash{5}}))
	data, err := payload.Encode("it", tagged{Total: 1}, payload.DefaultMaxBytes)
	require.NoError(t, err)
	read, err := payload.DecodeResult[tagged](data)
	require.NoError(t, err)
	require.Equal(t, 1, read.Total)
}

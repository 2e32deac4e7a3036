package payload_test

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/payload"
)

type (
	brief    string
	briefly  struct{ Text string }
	bulky    struct{ Text string }
	optional struct{ Text string }
	ring     struct{ Next *ring }
)

func (brief) MarshalText() ([]byte, error)    { return []byte("b"), nil }
func (*briefly) MarshalJSON() ([]byte, error) { return []byte("1"), nil }
func (optional) IsZero() bool                 { return true }

// It is not parallel, since it counts the process's allocations.
func TestAValueFarOverTheLimitIsRefusedWithoutBeingEncoded(t *testing.T) {
	big := strings.Repeat("x", 8<<20)
	for name, v := range map[string]any{
		"a string": big, "bytes": []byte(big), "raw JSON": new(json.RawMessage(`"` + big + `"`)), "numbers": make([]int16, len(big)),
		"a field": &bulky{big}, "a key": map[string]int{big: 1}, "many pieces": slices.Repeat([]any{map[string]bulky{"k": {big[:2000]}}}, 4000),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := payload.Encode("it", v, 1000)
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, fault.TooLarge, name)
		require.ErrorContains(t, err, "over the limit of 1000", name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), name)
	}
}

func TestWhatIsNotWrittenDoesNotCountAgainstTheLimit(t *testing.T) {
	t.Parallel()
	big := strings.Repeat("x", 2<<20)
	v := struct {
		bulky

		Text    bool     // hides the embedded one
		Skipped string   `json:"-"`
		Zero    optional `json:",omitzero"`
		Brief   map[string]brief
		Briefly []briefly
		Spaced  json.RawMessage
		private string
	}{bulky{big}, true, big, optional{big}, map[string]brief{"k": brief(big)}, []briefly{{big}}, []byte(strings.Repeat(" ", len(big)) + "1"), big}
	data, err := payload.Encode("it", v, 100)
	require.NoError(t, err)
	require.JSONEq(t, `{"Text":true,"Brief":{"k":"b"},"Briefly":[1],"Spaced":1}`, string(data))

	loop := &ring{}
	loop.Next = loop
	_, err = payload.Encode("it", loop, 100)
	require.ErrorContains(t, err, "cycle")
}

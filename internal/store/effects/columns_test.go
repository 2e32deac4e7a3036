package effects

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEachFieldOfAStateHasOneColumn(t *testing.T) {
	t.Parallel()
	var e Effect
	uses := map[uintptr]int{}
	for _, c := range stateColumns {
		uses[reflect.ValueOf(c.target(&e.State)).Pointer()]++
	}
	for _, c := range readOnlyTargets {
		uses[reflect.ValueOf(c.target(&e)).Pointer()]++
	}
	for field, value := range reflect.ValueOf(&e.State).Elem().Fields() {
		if field.Name != "Ending" { // it goes to the attempt's row
			require.Equal(t, 1, uses[value.Addr().Pointer()], field.Name)
		}
	}
}

func BenchmarkSaveArgs(b *testing.B) {
	now := time.Now()
	all := slices.Repeat([]change{{now: now, next: State{Status: Running, Attempt: 1, Owner: "worker", FirstSentAt: now, Deadline: now}}}, 64)
	b.ReportAllocs()
	for b.Loop() {
		saveArgs(all, false)
	}
}

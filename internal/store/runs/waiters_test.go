package runs

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWaiterIsToldOnlyOfAnEndThatBeganAfterIt(t *testing.T) {
	var w waiters
	key, failure := Key{"t", "a"}, Outcome{Status: Failed}
	early, removeEarly := w.add(key)
	other, removeOther := w.add(Key{"u", "a"})
	tell := w.present()
	afterARetry, removeLate := w.add(key)
	tell(key, failure)
	require.Equal(t, &failure, early.Load())
	require.Nil(t, other.Load())
	require.Nil(t, afterARetry.Load())

	removeEarly()
	removeOther()
	removeLate()
	require.Empty(t, w.byRun)
}

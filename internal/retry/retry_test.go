package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestClassOfAnErrorAndWhetherItDeniesTheCall(t *testing.T) {
	t.Parallel()
	plain, refused := errors.New("no"), &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	denial := Mark(plain, NotApplied, 0)
	for i, c := range []struct {
		err    error
		class  Class
		denies bool
	}{
		{nil, Succeeded, false},
		{plain, Other, false},
		{denial, NotApplied, true},
		{fmt.Errorf("search: %w", denial), NotApplied, true},
		{Mark(io.EOF, NotApplied, 0), NotApplied, true},
		{Mark(plain, NotApplied, time.Second), NotApplied, false},
		{Later(denial, 0), NotApplied, false},
		{refused, NotApplied, false},
		{&url.Error{Op: "Post", Err: &net.DNSError{}}, NotApplied, false},
		{errors.Join(denial, refused), NotApplied, false},
		{errors.Join(denial, plain), Other, false},
		{errors.Join(denial, io.EOF), Doubtful, false},
		{&url.Error{Op: "Post", Err: plain}, Doubtful, false},
		{&net.OpError{Op: "write", Err: syscall.EPIPE}, Doubtful, false},
		{context.DeadlineExceeded, Doubtful, false},
		{(*url.Error)(nil), Doubtful, false},
		{Mark(Mark(plain, Unknown, 0), NotApplied, 0), Unknown, false},
	} {
		class, _ := Classify(c.err)
		require.Equal(t, c.class, class, "case %d", i)
		require.Equal(t, c.denies, Denies(c.err), "case %d", i)
	}
}

func TestDelayDoublesUpToItsLimit(t *testing.T) {
	t.Parallel()
	p := Policy{}.WithDefaults()
	require.NoError(t, p.Check())
	require.InEpsilon(t, 900*time.Millisecond, p.Delay(1, 0), 1e-6)
	require.InEpsilon(t, 4*time.Second, p.Delay(3, 0.5), 1e-6)
	require.Equal(t, 5*time.Minute, p.Delay(math.MaxInt, 1))
	require.Error(t, Policy{Factor: math.NaN()}.WithDefaults().Check())
}

func TestAnErrorCannotAskForAWaitOfMoreThanADay(t *testing.T) {
	t.Parallel()
	for asked, want := range map[time.Duration]time.Duration{time.Hour: time.Hour, 2e9 * time.Second: 24 * time.Hour, math.MaxInt64: 24 * time.Hour} {
		for _, err := range []error{Later(io.EOF, asked), fmt.Errorf("call: %w", Mark(io.EOF, Doubtful, asked))} {
			_, after := Classify(err)
			require.Equal(t, want, after)
		}
	}
}

package pg

import (
	"context"
	"time"
)

// Insist calls try, which must be safe to repeat, until it works, is hopeless, or ctx ends.
func Insist(ctx context.Context, try func() error) error {
	for retry := 3; ; retry++ {
		err := try()
		if err == nil || Hopeless(err) || Pause(ctx, retry, time.Second) != nil {
			return err
		}
	}
}

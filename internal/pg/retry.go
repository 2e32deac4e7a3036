package pg

import (
	"context"
	"time"
)

// Retry calls try, which must be safe to repeat, until it works, fails for good, or ctx ends.
func Retry(ctx context.Context, try func() error) error {
	for retry := 3; ; retry++ {
		err := try()
		if err == nil || Permanent(err) || Pause(ctx, retry, time.Second) != nil {
			return err
		}
	}
}

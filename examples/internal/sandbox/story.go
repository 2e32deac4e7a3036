package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// Say prints a line under one of a story's numbered headings.
func Say(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }

// Until waits for a condition to hold, or to give an error.
func Until(ctx context.Context, holds func() (bool, error)) error {
	for {
		if ok, err := holds(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// AwaitUnknown waits until an effect is unknown, and returns it.
func (s *Sandbox) AwaitUnknown(ctx context.Context) (engine.EffectInfo, error) {
	var found []engine.EffectInfo
	err := Until(ctx, func() (_ bool, err error) {
		found, _, err = s.Engine.ListEffects(ctx, engine.EffectFilter{Statuses: []engine.EffectStatus{engine.EffectUnknown}})
		return len(found) > 0, err
	})
	if err != nil {
		return engine.EffectInfo{}, err
	}
	return found[0], nil
}

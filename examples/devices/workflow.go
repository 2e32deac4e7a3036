package main

import (
	"context"
	"errors"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// Rollout installs one firmware version on every device of the fleet.
var Rollout = engine.NewWorkflow[string, []Result]("firmware.rollout")

// ErrIncompatible is a device's refusal of the firmware.
var ErrIncompatible = engine.NewError("incompatible", "the device cannot run this firmware")

// Result is what became of one device.
type Result struct {
	Device  string `json:"device"`
	Version string `json:"version,omitempty"`
	Problem string `json:"problem,omitempty"`
}

const atOnce = 50

func (f *Fleet) rollout(w *engine.Context, version string) ([]Result, error) {
	// In a step, so that replay sees the same devices though the fleet may change.
	devices, err := engine.Step(w, "list", f.List)
	if err != nil {
		return nil, err
	}

	installed, err := engine.Map(w, "devices", devices, atOnce, func(w *engine.Context, device string) (string, error) {
		// Installing the same version twice does no harm, so a step will do.
		return engine.Step(w, "install", func(ctx context.Context) (string, error) {
			running, err := f.Install(ctx, device, version)
			if errors.Is(err, ErrIncompatible) {
				err = engine.Permanent(err)
			}
			return running, err
		}, engine.Retry{Attempts: 3, Initial: 100 * time.Millisecond}, engine.Timeout(time.Minute))
	})
	// A few devices failing does not fail the rollout. Being cancelled does.
	failed, partly := errors.AsType[*engine.MapError](err)
	if err != nil && (!partly || errors.Is(err, engine.ErrCancelled)) {
		return nil, err
	}

	results := make([]Result, len(devices))
	for i, device := range devices {
		results[i] = Result{Device: device, Version: installed[i]}
		if partly && failed.Errors[i] != nil {
			results[i].Problem = failed.Errors[i].Error()
		}
	}
	return results, nil
}

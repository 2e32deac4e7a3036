// Package retry decides whether a failed call may be made again, and when.
// Steps, effects and plans all go by it.
package retry

import (
	"cmp"
	"math"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Policy says how often a call is tried, and how far apart.
type Policy struct {
	Attempts int           `json:"attempts"`
	Initial  time.Duration `json:"initial"`
	Max      time.Duration `json:"max"`
	Factor   float64       `json:"factor"`
	For      time.Duration `json:"for,omitempty"`
}

// WithDefaults fills in the zero fields.
func (p Policy) WithDefaults() Policy {
	if p.For > 0 {
		p.Attempts = cmp.Or(p.Attempts, math.MaxInt32)
	}
	p.Attempts = cmp.Or(p.Attempts, 10)
	p.Initial = cmp.Or(p.Initial, time.Second)
	p.Max = cmp.Or(p.Max, max(5*time.Minute, p.Initial))
	p.Factor = cmp.Or(p.Factor, 2)
	return p
}

// Check tests a policy whose defaults are filled in.
func (p Policy) Check() error {
	if p.Attempts < 1 || p.Initial < 0 || p.Max < 0 || p.For < 0 || p.Factor < 1 || math.IsNaN(p.Factor) || math.IsInf(p.Factor, 0) {
		return fault.New(fault.Invalid, "Retry%+v is not usable: no field may be negative, and Factor must be at least 1", p)
	}
	return nil
}

// Delay returns the pause after the given failed attempt, counted from 1.
// Jitter, from 0 up to 1, moves it by up to a tenth either way, never past Max.
func (p Policy) Delay(attempt int, jitter float64) time.Duration {
	limit := min(float64(p.Max), math.MaxInt64/2)
	d := min(float64(p.Initial)*math.Pow(p.Factor, float64(max(attempt-1, 0))), limit)
	return time.Duration(min(d*(0.9+0.2*jitter), limit))
}

// Next returns the pause after a failed attempt, and whether the policy allows another. Spent is the time since the
// first attempt began, and least the pause that the provider asked for. The last attempt under For comes as that ends.
func (p Policy) Next(attempt int, spent, least time.Duration, jitter float64) (pause time.Duration, again bool) {
	pause = max(p.Delay(attempt, jitter), least)
	if left := p.For - spent; p.For > 0 && pause > left {
		return max(left, least), attempt < p.Attempts && left > 0 && least <= left
	}
	return pause, attempt < p.Attempts
}

// UsedUp reports whether the policy allows no more attempts, after so many of them and so long since the first.
func (p Policy) UsedUp(attempts int, spent time.Duration) bool {
	return attempts > 0 && ((p.Attempts > 0 && attempts >= p.Attempts) || (p.For > 0 && spent >= p.For))
}

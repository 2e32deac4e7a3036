package engine

import (
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/retry"
)

// Error is a recorded failure, with the fields Code, Message and Details (JSON, optional).
//
// An error that passes through the journal comes back as an *Error, on the first
// pass as on replay. It keeps the whole text, and matches the code of every
// *Error that was wrapped in it. Other errors' types and identities do not survive.
type Error = fault.Error

// NewError declares an error that errors.Is matches by its code, even after it was recorded.
func NewError(code, message string) *Error { return &Error{Code: code, Message: message} }

// The errors that Towpath reports. Match them with errors.Is.
var (
	// ErrNotFound means that the tenant has no such run, effect or plan, or whatever else the call names.
	ErrNotFound error = fault.NotFound
	// ErrConflict means that an id is taken by other work, or that the target's status forbids the call.
	ErrConflict error = fault.Conflict
	// ErrTooLarge means that a value or a name is past a limit.
	ErrTooLarge error = fault.TooLarge
	// ErrInvalid means that an id, a name, an option or a value cannot be used as it is.
	ErrInvalid error = fault.Invalid
	// ErrTimeout means that a wait, a step's last attempt or a whole run ran out of time.
	ErrTimeout error = fault.Timeout
	// ErrCancelled means that the run, the branch or the effect was cancelled.
	ErrCancelled error = fault.Cancelled
	// ErrPending means that there is no result yet.
	ErrPending error = fault.Pending
	// ErrUnknown means that an effect may or may not have happened.
	ErrUnknown error = fault.Unknown
)

// Unknown marks a handler's error: the call may have happened. The effect is
// quarantined until evidence settles it, however the error is wrapped afterwards.
func Unknown(err error) error { return retry.Mark(err, retry.Unknown, 0) }

// NotApplied marks a handler's error: the call did not happen, so it may be tried again.
func NotApplied(err error) error { return retry.Mark(err, retry.NotApplied, 0) }

// RetryAfter marks a handler's or a step's error: the call did not happen, and
// may be tried again, but not before d has passed. It waits a day at most, whatever d is.
func RetryAfter(err error, d time.Duration) error { return retry.Later(err, d) }

// Permanent marks a handler's or a step's error: the call did not happen, and trying again will not help.
func Permanent(err error) error { return retry.Mark(err, retry.Permanent, 0) }

package retry

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/towpath-dev/towpath/internal/fault"
)

// Class is what an error says about whether a call took effect. Where errors
// are joined, the highest class wins.
type Class int

// The classes.
const (
	Succeeded  Class = iota
	Permanent        // it did not happen, and trying again will not help
	NotApplied       // it did not happen
	Other            // the error does not say
	Doubtful         // the call was cut short, and may have happened
	Unknown          // the handler says that it may have happened
)

type marked struct {
	error

	class Class
	after time.Duration
	later bool
}

func (m *marked) Unwrap() []error {
	if m.class == Unknown {
		return []error{m.error, fault.Unknown}
	}
	return []error{m.error}
}

// LongestWait caps the wait that an error asks for. The figure often comes from a provider, which may have got it wrong.
const LongestWait = 24 * time.Hour

// Mark gives err a class, and the least time to wait before another try.
func Mark(err error, class Class, after time.Duration) error {
	return mark(err, class, after, after != 0)
}

// Later marks a request that was turned away or never sent. That makes it
// NotApplied, but says nothing of any other call: see [Denies].
func Later(err error, after time.Duration) error { return mark(err, NotApplied, after, true) }

// Denies reports whether a query's error is a deliberate "not applied". A query
// that could not connect, or was told to come back later, has learnt nothing.
func Denies(err error) bool {
	class, _ := Classify(err)
	return class == NotApplied && deliberate(err)
}

func deliberate(err error) bool {
	if m, ok := err.(*marked); ok { //nolint:errorlint // the outermost mark counts
		return m.class == NotApplied && !m.later
	}
	inner := fault.Unwrap(err)
	return len(inner) > 0 && !slices.ContainsFunc(inner, func(err error) bool { return !deliberate(err) })
}

func mark(err error, class Class, after time.Duration, later bool) error {
	if err == nil {
		// A mark always means failure, or a slip would read as success.
		err = fault.New(fault.Failed, "the call failed, with no reason given")
	}
	return &marked{error: err, class: class, after: min(after, LongestWait), later: later}
}

// IsMarked reports whether an error's class was stated by its author, and not inferred.
func IsMarked(err error) bool {
	_, ok := errors.AsType[*marked](err)
	return ok
}

// Classify returns the class of a call's error, and the least time to wait before another try.
func Classify(err error) (class Class, after time.Duration) {
	if err == nil {
		return Succeeded, 0
	}
	defer func() {
		if recover() != nil { // an error that cannot even be read says nothing
			class = Doubtful
		}
	}()
	unknown := false
	fault.Walk(err, func(err error) {
		switch e := err.(type) { //nolint:errorlint // Walk does the unwrapping
		case *marked:
			after = max(after, e.after)
		case *fault.Error:
			unknown = unknown || e.Is(fault.Unknown)
		}
	})
	if unknown {
		return Unknown, after
	}
	return classOf(err), after
}

//nolint:errorlint // each level is looked at by itself, since an outer mark overrules what it wraps
func classOf(err error) Class {
	switch e := err.(type) {
	case *marked:
		return e.class
	case *net.DNSError, *tls.CertificateVerificationError:
		return NotApplied
	case *net.OpError:
		if e.Op == "dial" || e.Op == "proxyconnect" {
			return NotApplied
		}
		return Doubtful
	case syscall.Errno:
		return errnoClass(e)
	case *fault.Error:
		if e.Is(fault.Timeout) {
			return Doubtful
		}
	}

	class := Other
	if inner := fault.Unwrap(err); len(inner) > 0 {
		class = Succeeded
		for _, err := range inner {
			class = max(class, classOf(err))
		}
	}
	if class != Other {
		return class
	}
	// net/http has many unexported errors for a connection that broke, and wraps them all in this.
	if e, ok := err.(*url.Error); ok && e.Op != "parse" {
		return Doubtful
	}
	if e, ok := err.(interface{ Timeout() bool }); ok && e.Timeout() {
		return Doubtful
	}
	if slices.Contains([]error{context.Canceled, io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed}, err) {
		return Doubtful
	}
	return Other
}

func errnoClass(e syscall.Errno) Class {
	switch {
	case e == syscall.ECONNREFUSED:
		return NotApplied
	case e == syscall.ECONNRESET, e == syscall.ECONNABORTED, e == syscall.EPIPE, e.Timeout():
		return Doubtful
	}
	return Other
}

package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/internal/retry"
)

var errNoRedirects = errors.New("the protocol has no redirects")

// fate is what an error makes of an adapter's effect.
type fate string

const (
	succeeded fate = "succeeded"
	permanent fate = "failed for good"
	retried   fate = "not applied"
	unknown   fate = "unknown"
)

func fateOf(err error) fate {
	switch class, _ := retry.Classify(err); class {
	case retry.Succeeded:
		return succeeded
	case retry.Permanent:
		return permanent
	case retry.NotApplied:
		return retried
	default:
		return unknown
	}
}

// sender makes calls, or compensations of calls.
type sender struct {
	suite

	compensating bool
}

func (s sender) checks() []check {
	meets := func(scenario Scenario, want fate, applied int) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := s.meet(ctx, scenario, want, applied)
			return err
		}
	}
	all := []check{
		{"a call that is accepted succeeds", meets(Accept, succeeded, 1)},
		// Straight after a success, so that a driver which keeps connections has one to reuse.
		{"a lost reply is unknown, and is not sent again", meets(LoseReply, unknown, 1)},
		{"a timeout is unknown", meets(Hang, unknown, 1)},
		{"a refusal is permanent", meets(Reject, permanent, 0)},
		{"a busy provider is left for a later attempt", meets(Busy, retried, 0)},
		{"a redirect is not followed", meets(Redirect, unknown, 0)},
		{"a failure to connect is not applied", s.unreachable},
	}
	if s.d.Idempotent {
		all = append(all, check{"a second attempt carries the same key", s.repeated})
	}
	return all
}

// prepare returns a call that is ready to be sent. For a compensation it first makes the call to be undone.
func (s sender) prepare(ctx context.Context, scenario Scenario) (adapters.Call, error) {
	call := s.newCall()
	if s.compensating {
		began := time.Now()
		original, err := sender{s.suite, false}.prepare(ctx, Accept)
		if err != nil {
			return call, err
		}
		reply, err := s.driver.Execute(ctx, original)
		if err != nil {
			return call, errors.New("the call to be undone failed")
		}
		call.Undoes = &adapters.Original{Key: original.Key, ResourceID: reply.ResourceID, FirstSentAt: began, Deadline: time.Now()}
	}
	err := s.sandbox.Prepare(scenario, &call)
	if scenario == Redirect && errors.Is(err, errors.ErrUnsupported) {
		return call, errNoRedirects
	}
	return call, err
}

func (s sender) method() (func(context.Context, adapters.Call) (adapters.Reply, error), error) {
	if !s.compensating {
		return s.driver.Execute, nil
	}
	if compensator, ok := s.driver.(adapters.Compensator); ok {
		return compensator.Compensate, nil
	}
	return nil, errors.New("the driver is no Compensator")
}

func (s sender) send(ctx context.Context, call adapters.Call, want fate) error {
	send, err := s.method()
	if err != nil {
		return err
	}
	reply, err := send(ctx, call)
	said := fmt.Sprint(err, reply.ResourceID, string(reply.Output))
	for slot, secret := range call.Secrets {
		if strings.Contains(said, secret.Reveal()) {
			return fmt.Errorf("the driver let out the secret of slot %q", slot)
		}
	}
	if got := fateOf(err); got != want {
		return fmt.Errorf("the driver made it %q, not %q (its error: %v)", got, want, err) //nolint:errorlint // there may be none
	}
	return nil
}

// meet sends one call into a scenario, and compares the driver's account with the sandbox's.
func (s sender) meet(ctx context.Context, scenario Scenario, want fate, applied int) (adapters.Call, error) {
	call, err := s.prepare(ctx, scenario)
	if err != nil {
		return call, err
	}
	if scenario == Hang {
		ctx = timeOutWhen(ctx, func() bool {
			_, applied := s.sandbox.Count(call.Key)
			return applied > 0
		})
	}
	err = s.send(ctx, call, want)
	return call, errors.Join(s.counted(call, 1, applied), err)
}

func (s sender) counted(call adapters.Call, received, applied int) error {
	if gotReceived, gotApplied := s.sandbox.Count(call.Key); gotReceived != received || gotApplied != applied {
		return fmt.Errorf("the provider received %d calls and carried out %d, not %d and %d", gotReceived, gotApplied, received, applied)
	}
	return nil
}

func (s sender) repeated(ctx context.Context) error {
	call, err := s.meet(ctx, LoseReply, unknown, 1)
	if err != nil {
		return err
	}
	call.Attempt++
	err = s.send(ctx, call, succeeded)
	return errors.Join(s.counted(call, 2, 1), err)
}

func (s sender) unreachable(ctx context.Context) error {
	call, err := s.prepare(ctx, Accept)
	if err != nil {
		return err
	}
	return withNobodyAt(ctx, call.Destination, func(nowhere adapters.Destination) error {
		call.Destination = nowhere
		err := s.send(ctx, call, retried)
		return errors.Join(s.counted(call, 0, 0), err)
	})
}

// withNobodyAt moves a destination to a port that refuses connections. It is this
// end of a connection to ourselves, so that nothing else can come to listen on it.
func withNobodyAt(ctx context.Context, to adapters.Destination, use func(adapters.Destination) error) error {
	u, err := url.Parse(to.URL)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	// Binding first keeps the port from being shared with any other outgoing connection.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	u.Host = conn.LocalAddr().String()
	return use(adapters.Destination{Name: to.Name, URL: u.String()})
}

// timeout is a context whose deadline passes on a condition, so that no check depends on the machine's speed.
type timeout struct {
	context.Context

	done chan struct{}
}

func timeOutWhen(parent context.Context, due func() bool) context.Context {
	t := timeout{context.WithoutCancel(parent), make(chan struct{})}
	go func() {
		defer close(t.done)
		for !due() && parent.Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}()
	return t
}

func (t timeout) Done() <-chan struct{} { return t.done }

func (t timeout) Err() error {
	select {
	case <-t.done:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

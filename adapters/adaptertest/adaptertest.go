// Package adaptertest is the conformance suite that earns an adapter its certificate.
//
// It runs a driver against a [Sandbox] of its provider, which it has lose
// replies, hang and refuse. A driver fails if it sends a call twice, follows a
// redirect, lets a secret out, or claims to know more of a call's fate than it can.
//
// It does not depend on package testing, so that a worker can run it too.
package adaptertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/towpath-dev/towpath/adapters"
)

// Scenario is how a sandbox meets a call.
type Scenario string

// The scenarios.
const (
	Accept    Scenario = "accept"     // it carries the call out, and says so
	Reject    Scenario = "reject"     // it refuses the call for good
	Busy      Scenario = "busy"       // it turns the call away for now
	LoseReply Scenario = "lose_reply" // it carries the call out, and closes the connection
	Hang      Scenario = "hang"       // it carries the call out, and never answers
	Redirect  Scenario = "redirect"   // it points to another place, which would accept the call
)

// Sandbox is a provider that can be made to misbehave, and that knows what it really did.
type Sandbox interface {
	// Prepare has the provider meet the next call with call.Key as the scenario says, and accept
	// any after it. It fills in the call's Destination, Secrets and Payload, and any Amount and Currency.
	// For [Redirect] alone it may answer errors.ErrUnsupported.
	Prepare(s Scenario, call *adapters.Call) error
	// Count says how many calls with a key have arrived, and how many of those were carried out.
	Count(key string) (received, applied int)
}

// WebhookSandbox is the Sandbox of an adapter that has a webhook.
type WebhookSandbox interface {
	Sandbox

	// Webhook returns the delivery that tells of a call which was carried out, as signed at the given time.
	Webhook(key string, at time.Time) (header http.Header, body []byte, secret adapters.Secret)
}

// A check that takes this long has failed.
const patience = 30 * time.Second

// Run runs the suite. The certificate's Err says what the driver got wrong.
// An error means that the suite could not be run.
func Run(ctx context.Context, driver adapters.Driver, sandbox Sandbox) (adapters.Certificate, error) {
	d := driver.Descriptor()
	if err := d.Validate(); err != nil {
		return adapters.Certificate{}, err
	}
	host, _ := os.Hostname()
	c := adapters.Certificate{
		Adapter: d.ID, Digest: d.Digest(), IssuedAt: time.Now().UTC(),
		Evidence: fmt.Sprintf("adaptertest against %T, in process %d on %s", sandbox, os.Getpid(), host),
	}
	for _, effect := range d.Effects {
		s := suite{driver: driver, d: d, sandbox: sandbox, effect: effect}
		for _, check := range s.checks() {
			result := adapters.Check{Name: effect + ": " + check.name}
			err := check.within(ctx)
			switch {
			case ctx.Err() != nil:
				return adapters.Certificate{}, ctx.Err()
			case errors.Is(err, errNoRedirects):
				continue
			case err != nil:
				result.Problem = err.Error()
			}
			c.Checks = append(c.Checks, result)
		}
	}
	return c, nil
}

type check struct {
	name string
	run  func(context.Context) error
}

// within runs a check, even of a driver that panics or never returns.
func (c check) within(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if recover() != nil { // its value may hold a secret
				done <- errors.New("the driver panicked")
			}
		}()
		done <- c.run(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("the driver did not return within %s", patience)
	}
}

// suite is the checks of one effect.
type suite struct {
	driver  adapters.Driver
	d       adapters.Descriptor
	sandbox Sandbox
	effect  string
}

func (s suite) checks() []check {
	all := s.callChecks(sender{s, false})
	if s.d.Compensates {
		for _, c := range s.callChecks(sender{s, true}) {
			all = append(all, check{"as a compensation, " + c.name, c.run})
		}
	}
	return all
}

func (s suite) callChecks(by sender) []check {
	all := by.checks()
	if s.d.Query != nil {
		all = append(all, by.queryChecks()...)
	}
	if s.d.Webhook != nil {
		all = append(all, check{"a webhook is believed only if it is signed and fresh", by.webhooks})
	}
	return all
}

func (s suite) newCall() adapters.Call {
	id := rand.Text()
	return adapters.Call{Tenant: "adaptertest", EffectID: "check/" + id, Effect: s.effect, Key: "tp_" + id, Attempt: 1}
}

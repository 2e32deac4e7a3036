package adaptertest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/httpadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
)

type sound interface {
	adapters.Driver
	adapters.Querier
	adapters.WebhookReader
}

// flawed is the HTTP driver with one fault.
type flawed struct {
	sound

	execute  func(ctx context.Context, d sound, call adapters.Call) (adapters.Reply, error)
	query    func(adapters.Answer, error) (adapters.Answer, error)
	gullible bool
}

func (f flawed) Execute(ctx context.Context, call adapters.Call) (adapters.Reply, error) {
	if f.execute == nil {
		return f.sound.Execute(ctx, call)
	}
	return f.execute(ctx, f.sound, call)
}

func (f flawed) Query(ctx context.Context, q adapters.Query) (adapters.Answer, error) {
	if f.query == nil {
		return f.sound.Query(ctx, q)
	}
	return f.query(f.sound.Query(ctx, q))
}

func (f flawed) ReadWebhook(header http.Header, body []byte, secret adapters.Secret) (adapters.Notice, error) {
	n, err := f.sound.ReadWebhook(header, body, secret)
	if f.gullible {
		err = nil
	}
	return n, err
}

func reclass(when func(error) bool, mark func(error) error) flawed {
	return flawed{execute: func(ctx context.Context, d sound, call adapters.Call) (adapters.Reply, error) {
		reply, err := d.Execute(ctx, call)
		if err != nil && when(err) {
			err = mark(errors.New(err.Error()))
		}
		return reply, err
	}}
}

func TestADriverThatRepeatsOrMisclassesACallFails(t *testing.T) {
	t.Parallel()
	always := func(error) bool { return true }
	for want, driver := range map[string]flawed{
		"": {},
		"a lost reply is unknown, and is not sent again: the provider received 2 calls": {
			execute: func(ctx context.Context, d sound, call adapters.Call) (adapters.Reply, error) {
				if reply, err := d.Execute(ctx, call); err == nil {
					return reply, nil
				}
				return d.Execute(ctx, call)
			},
		},
		`a timeout is unknown: the driver made it "not applied"`: reclass(func(err error) bool {
			return errors.Is(err, context.DeadlineExceeded)
		}, engine.NotApplied),
		`is not sent again: the driver made it "failed for good"`:           reclass(always, engine.Permanent),
		`a failure to connect is not applied: the driver made it "unknown"`: reclass(always, engine.Unknown),
		`let out the secret of slot "signing"`: {execute: func(ctx context.Context, d sound, call adapters.Call) (adapters.Reply, error) {
			reply, err := d.Execute(ctx, call)
			if err != nil {
				err = fmt.Errorf("with %s: %w", call.Secrets["signing"].Reveal(), err)
			}
			return reply, err
		}},
		"the driver panicked": {execute: func(context.Context, sound, adapters.Call) (adapters.Reply, error) { panic("no") }},
		`a query that cannot connect says nothing: the driver answered "not_applied"`: {query: func(a adapters.Answer, err error) (adapters.Answer, error) {
			if err != nil {
				a.Outcome = adapters.NotApplied
			}
			return a, nil
		}},
		"a delivery whose body was changed did not give ErrBadCredential": {gullible: true},
	} {
		receiver, err := fakehttp.Start()
		require.NoError(t, err)
		t.Cleanup(receiver.Close)
		a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: receiver.URL, ReceiptSecret: "receipts", StatusPath: "/{key}"})
		require.NoError(t, err)
		driver.sound, _ = a.Driver.(sound)

		c, err := adaptertest.Run(t.Context(), driver, receiver)
		require.NoError(t, err)
		require.Equal(t, a.Driver.Descriptor().Digest(), c.Digest)
		if want == "" {
			require.NoError(t, c.Err())
			require.Len(t, c.Checks, 12)
		} else {
			require.ErrorContains(t, c.Err(), want)
		}
	}
}

// A plain POST with an idempotency key is sent again by net/http itself, when a reused connection dies.
func TestADriverOnAPlainHTTPClientFails(t *testing.T) {
	t.Parallel()
	receiver, err := fakehttp.Start()
	require.NoError(t, err)
	defer receiver.Close()
	a, err := httpadapter.New(httpadapter.Config{ID: "crm", URL: receiver.URL})
	require.NoError(t, err)
	client := &http.Client{Transport: &http.Transport{}}
	driver := flawed{execute: func(ctx context.Context, _ sound, call adapters.Call) (adapters.Reply, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, call.Destination.URL, bytes.NewReader(call.Payload))
		req.Header = fakehttp.Sign(receiver.Secret, call.Key, time.Now(), call.Payload)
		req.Header.Set("Idempotency-Key", call.Key)
		resp, err := client.Do(req)
		if err == nil {
			_, err = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
		return adapters.Reply{}, err
	}}
	driver.sound, _ = a.Driver.(sound)
	c, err := adaptertest.Run(t.Context(), driver, receiver)
	require.NoError(t, err)
	require.ErrorContains(t, c.Err(), "is not sent again: the provider received 2 calls")
	require.ErrorContains(t, c.Err(), "a redirect is not followed: the provider received 2 calls")
}

// Command subscriptions is the back end of a subscription service. Edits are debounced into a digest, a refund waits for
// a manager's link, support finds a customer's runs by label, and an account is erased.
//
// An application would write workflows.go and service.go. This file plays the people.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
)

func main() { sandbox.Main(run) }

type story struct {
	*sandbox.Sandbox

	service  Service
	customer Account
	inbox    chan Mail
}

func run(ctx context.Context, box *sandbox.Sandbox) error {
	s := story{box, Service{box.Engine}, Account{ID: "42", Email: "customer@example.com"}, make(chan Mail, 16)}
	Digest.Handle(s.Engine, digest)
	Refund.Handle(s.Engine, refunds{site: s.Serve(s.service.Pages())}.refund)
	SendMail.Handle(s.Engine, func(_ context.Context, m Mail) (struct{}, error) {
		s.inbox <- m
		return struct{}{}, nil
	})
	PayBack.Handle(s.Engine, func(_ context.Context, c Claim) (struct{}, error) {
		sandbox.Say("The card gets %d cents back.", c.Cents)
		return struct{}{}, nil
	})
	if err := s.Engine.Start(ctx); err != nil {
		return err
	}
	for _, scene := range []func(context.Context) error{s.edit, s.refund, s.erase} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s story) nextMail(ctx context.Context) (Mail, error) {
	select {
	case m := <-s.inbox:
		sandbox.Say("Mail to %s: %s", m.To, m.Text)
		return m, nil
	case <-ctx.Done():
		return Mail{}, ctx.Err()
	}
}

func (s story) edit(ctx context.Context) error {
	fmt.Println("1. A customer makes three edits, and later a fourth.")
	for _, burst := range [][]string{{"name", "address", "plan"}, {"card"}} {
		for _, what := range burst {
			if err := s.service.Edit(ctx, s.customer, what); err != nil {
				return err
			}
		}
		for told := 0; told < len(burst); {
			m, err := s.nextMail(ctx)
			if err != nil {
				return err
			}
			told += 1 + strings.Count(m.Text, ",")
		}
	}
	return nil
}

func (s story) refund(ctx context.Context) error {
	fmt.Println("2. They ask for a refund. A manager approves it, and another is too late to decline it.")
	refund, err := s.service.AskForRefund(ctx, s.customer, 1999)
	if err != nil {
		return err
	}
	m, err := s.nextMail(ctx)
	if err != nil {
		return err
	}
	_, link, _ := strings.Cut(m.Text, "? ")
	if err := errors.Join(click(ctx, link, "approve", http.StatusOK), click(ctx, link, "decline", http.StatusConflict)); err != nil {
		return err
	}
	outcome, err := refund.Wait(ctx)
	if err == nil && outcome != "refunded" {
		return fmt.Errorf("the refund was %s", outcome)
	}
	return err
}

func click(ctx context.Context, link, button string, want int) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, link, strings.NewReader("decision="+button))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	sandbox.Say("Clicking %s gives %s.", button, response.Status)
	if response.StatusCode != want {
		return fmt.Errorf("it should have given %d", want)
	}
	return nil
}

func (s story) erase(ctx context.Context) error {
	fmt.Println("3. Support finds their runs, and erases the account.")
	runs, err := s.service.Runs(ctx, s.customer)
	if err != nil {
		return err
	}
	for _, run := range runs {
		sandbox.Say("%s is %s.", run.ID, run.Status)
	}
	err = sandbox.Until(ctx, func() (bool, error) {
		err := s.service.Erase(ctx, s.customer)
		if errors.Is(err, engine.ErrConflict) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return err
	}
	var left int
	err = s.Pool.QueryRow(ctx, s.SQL(`
		SELECT count(*) FROM (
			SELECT r::text FROM towpath.runs r UNION ALL SELECT e::text FROM towpath.effects e UNION ALL SELECT h::text FROM towpath.history h
		) stored(text) WHERE strpos(text, $1) > 0`), s.customer.Email).Scan(&left)
	sandbox.Say("Rows that still hold their address: %d.", left)
	if err == nil && (left > 0 || len(runs) < 3) {
		return fmt.Errorf("support found %d runs, and %d rows were not erased", len(runs), left)
	}
	return err
}

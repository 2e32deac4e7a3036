// Command outbox is a crash-safe outbox with no Go in it: the stock worker, the
// file towpath.toml beside this one, and an application that speaks only SQL.
//
// It stands in for the receiver and the mail server, and needs no set-up.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/internal/dev/fakehttp"
	"github.com/towpath-dev/towpath/internal/dev/fakesmtp"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/ui/stock"
)

//go:embed towpath.toml
var config string

// What the application runs for each order, in its own transaction.
const placeOrder = `
	BEGIN;
	INSERT INTO towpath.orders VALUES (%[1]d);
	SELECT towpath.enqueue_effect('http.crm', 'crm-%[1]d', '{"payload": {"body": {"order": %[1]d}}}');
	SELECT towpath.enqueue_effect('smtp.mail', 'mail-%[1]d',
		'{"payload": {"to": ["buyer@home.example"], "subject": "Order %[1]d", "text": "Thank you."}}');
	%[2]s`

func main() {
	sandbox.BeProgram(stock.Main)
	sandbox.Main(run)
}

func run(ctx context.Context, s *sandbox.Sandbox) error {
	crm, err := fakehttp.Start()
	if err != nil {
		return err
	}
	defer crm.Close()
	mail, err := fakesmtp.Start("smtp+insecure", "")
	if err != nil {
		return err
	}
	defer mail.Close()
	dir, err := os.MkdirTemp("", "towpath-outbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Println("1. Start the stock worker on its config file.")
	path := filepath.Join(dir, "towpath.toml")
	local := strings.NewReplacer("https://crm.example", crm.URL, "smtp+insecure://localhost:25", mail.URL).Replace(config)
	if err := os.WriteFile(path, []byte(local), 0o600); err != nil {
		return err
	}
	start := func() (*sandbox.Worker, error) {
		return s.StartWorker(ctx, "TOWPATH_CONFIG="+path, "TOWPATH_SECRET_CRM="+crm.Secret)
	}
	return story{s, crm, mail, start}.tell(ctx)
}

type story struct {
	*sandbox.Sandbox

	crm         *fakehttp.Receiver
	mail        *fakesmtp.Server
	startWorker func() (*sandbox.Worker, error)
}

func (s story) tell(ctx context.Context) error {
	first, err := s.startWorker()
	if err != nil {
		return err
	}
	fmt.Println("2. Order 1 commits, and order 2 rolls back.")
	for _, statement := range []string{`CREATE TABLE towpath.orders (id integer)`, fmt.Sprintf(placeOrder, 1, "COMMIT"), fmt.Sprintf(placeOrder, 2, "ROLLBACK")} {
		if _, err := s.Pool.Exec(ctx, s.SQL(statement)); err != nil {
			return err
		}
	}
	if err := s.awaitSucceeded(ctx, "crm-1", "mail-1"); err != nil {
		return err
	}

	fmt.Println("3. The receiver takes the next call, but the worker is killed before it hears so.")
	s.crm.Script(standin.Any, adaptertest.Hang)
	if _, err := s.Pool.Exec(ctx, s.SQL(`SELECT towpath.enqueue_effect('http.crm', 'crm-3', '{"payload": {"body": {"order": 3}}}')`)); err != nil {
		return err
	}
	if err := sandbox.Until(ctx, func() (bool, error) { return len(s.crm.Calls()) == 2, nil }); err != nil {
		return err
	}
	first.Kill()

	fmt.Println("4. A new worker asks the receiver, and does not send it again.")
	second, err := s.startWorker()
	if err != nil {
		return err
	}
	defer second.Kill()
	if err := s.awaitSucceeded(ctx, "crm-3"); err != nil {
		return err
	}
	calls, _ := s.crm.Count(standin.Any)
	fmt.Printf("Calls received: %d. Messages received: %d.\n", calls, len(s.mail.Messages()))
	if calls != 2 || len(s.mail.Messages()) != 1 {
		return errors.New("there should be 2 calls and 1 message")
	}
	return nil
}

func (s story) awaitSucceeded(ctx context.Context, ids ...string) error {
	for _, id := range ids {
		var status string
		var ended bool
		err := sandbox.Until(ctx, func() (bool, error) {
			err := s.Pool.QueryRow(ctx, s.SQL(`SELECT status, finished_at IS NOT NULL FROM towpath.effects WHERE id = $1`), id).Scan(&status, &ended)
			return ended, err
		})
		if err != nil {
			return err
		}
		if sandbox.Say("%s is %s", id, status); status != "succeeded" {
			return fmt.Errorf("%s should have succeeded", id)
		}
	}
	return nil
}

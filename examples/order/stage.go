package main

import (
	"context"
	"fmt"
	"os"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/worker"
)

// A worker finds the payment server's URL in this variable.
const paymentsVariable = "ORDER_DEMO_PAYMENTS"

// stage is what the story needs around it: a database, a payment server and worker processes.
type stage struct {
	*sandbox.Sandbox

	shop   shop
	server *paymentServer
}

func run(ctx context.Context, box *sandbox.Sandbox) error {
	fmt.Println("A worker is killed in the middle of charging a card. Is the card charged once?")
	s := &stage{Sandbox: box, server: &paymentServer{firstTaken: make(chan struct{})}}
	s.shop = newShop(s.Schema, s.Serve(s.server.handler()))
	_, err := s.Pool.Exec(ctx, "CREATE TABLE "+s.shop.orders+
		" (id text PRIMARY KEY, cents bigint NOT NULL, reserved int NOT NULL DEFAULT 0, payment text)")
	if err != nil {
		return err
	}
	return s.play(ctx)
}

func newShop(schema, paymentsURL string) shop {
	return shop{orders: schema + ".orders", payments: paymentClient(paymentsURL)}
}

func (s *stage) startWorker(ctx context.Context) (*sandbox.Worker, error) {
	return s.StartWorker(ctx, paymentsVariable+"="+string(s.shop.payments))
}

func setUpWorker(app *worker.App, schema string) error {
	return newShop(schema, os.Getenv(paymentsVariable)).register(app)
}

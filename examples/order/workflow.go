package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/worker"
)

// Order is what a customer buys.
type Order struct {
	ID    string `json:"id"`
	Cents int64  `json:"cents"`
}

// Payment is the payment server's record of one charge.
type Payment struct {
	ID    string `json:"id"`
	Order string `json:"order"`
	Cents int64  `json:"cents"`
}

// Charge is an effect because it moves money: any doubt makes it unknown, and it is
// not sent again until evidence says that it did not happen.
var (
	Fulfil = engine.NewWorkflow[Order, Payment]("order.fulfil")
	Charge = engine.NewEffect[Order, Payment]("card.charge", engine.Timeout(time.Minute))
)

type shop struct {
	orders   string // the table
	payments paymentClient
}

// register is the worker's setup.
func (s shop) register(app *worker.App) error {
	Fulfil.Handle(app.Engine, s.fulfil)
	Charge.Handle(app.Engine, s.payments.charge)
	return nil
}

// fulfil is the workflow. After a crash it runs again from the top, and each
// call that had finished returns what it recorded.
func (s shop) fulfil(w *engine.Context, o Order) (Payment, error) {
	err := engine.TxDo(w, "reserve", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE "+s.orders+" SET reserved = reserved + 1 WHERE id = $1", o.ID)
		return err
	})
	if err != nil {
		return Payment{}, err
	}

	payment, err := Charge.Call(w, "charge", o)
	if err != nil {
		return Payment{}, err
	}

	return payment, engine.TxDo(w, "record", func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE "+s.orders+" SET payment = $2 WHERE id = $1", o.ID, payment.ID)
		return err
	})
}

// place is the web application's side. The order and its run commit together, or not at all.
func (s shop) place(ctx context.Context, e *engine.Engine, tx pgx.Tx, o Order) error {
	if _, err := tx.Exec(ctx, "INSERT INTO "+s.orders+" (id, cents) VALUES ($1, $2)", o.ID, o.Cents); err != nil {
		return err
	}
	_, err := Fulfil.StartTx(ctx, e, tx, o.ID, o)
	return err
}

//go:build unix

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/towpath-dev/towpath/engine"
)

// Some customers go to a worker's front desk. It starts and signals their runs outside any transaction, and so works on them in place.

// errand is an order to be placed or, with a Note, told.
type errand struct {
	Order order
	Note  int
}

func frontDesk(e *engine.Engine) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked errand
		err := json.NewDecoder(r.Body).Decode(&asked)
		switch {
		case err != nil:
		case asked.Note == 0:
			_, err = fulfil.Start(r.Context(), e, asked.Order.ID, asked.Order)
		default:
			if err = note.Send(r.Context(), e, asked.Order.ID, asked.Note, engine.DuplicateKey(strconv.Itoa(asked.Note))); errors.Is(err, engine.ErrConflict) {
				err = nil // the run has ended, and takes nothing more
			}
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// askAtDesk repeats an errand, at any of the seats, until it is acknowledged.
func (w *world) askAtDesk(seats []*seat, asked errand) error {
	body, err := json.Marshal(asked)
	if err != nil {
		return err
	}
	return w.insist(func(ctx context.Context) error {
		address := seats[rand.N(len(seats))].address()
		if address == "" {
			return errors.New("the seat has no worker")
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/desk", bytes.NewReader(body))
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("the desk answered %s", resp.Status)
		}
		return nil
	})
}

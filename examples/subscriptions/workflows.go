package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
)

// The service's workflows, and what they wait for and call.
var (
	Digest   = engine.NewWorkflow[string, int]("account.digest")
	Refund   = engine.NewWorkflow[Claim, string]("account.refund")
	Edited   = engine.NewSignal[string]("edited")
	Approval = engine.NewCallback[Decision]("approval")
	SendMail = engine.NewEffect[Mail, struct{}]("mail.send")
	PayBack  = engine.NewEffect[Claim, struct{}]("card.refund")
)

// Claim asks for money back.
type Claim struct {
	Email string `json:"email"`
	Cents int    `json:"cents"`
}

// Decision is a manager's answer.
type Decision struct {
	Approved bool `json:"approved"`
}

// Mail is one message.
type Mail struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

// digest tells a customer of a burst of edits in one mail. An edit that comes later starts the next run.
func digest(w *engine.Context, email string) (int, error) {
	edits, err := Edited.Collect(w, engine.Batch{Quiet: time.Second, Within: time.Minute, Max: 100})
	if err != nil {
		return 0, err
	}
	_, err = SendMail.Call(w, "digest", Mail{To: email, Text: "You changed your " + strings.Join(edits, ", ") + "."})
	return len(edits), err
}

// refunds mails a manager a link to the service's own page, which is at site.
type refunds struct{ site string }

func (r refunds) refund(w *engine.Context, claim Claim) (string, error) {
	ticket, err := Approval.Open(w)
	if err != nil {
		return "", err
	}
	ask := Mail{To: manager, Text: fmt.Sprintf("Refund %d cents? %s/refunds/%s", claim.Cents, r.site, ticket.Token())}
	if _, err := SendMail.Call(w, "ask", ask); err != nil {
		return "", err
	}
	decision, err := ticket.Wait(w, engine.Timeout(48*time.Hour))
	switch {
	case errors.Is(err, engine.ErrTimeout):
		return "expired", nil
	case err != nil:
		return "", err
	case !decision.Approved:
		return "declined", nil
	}
	_, err = PayBack.Call(w, "pay", claim)
	return "refunded", err
}

const manager = "refunds@example.com"

package inspect

import (
	"context"
	"fmt"

	"github.com/towpath-dev/towpath/internal/store/effects"
)

// A name that no worker handles at all is left to the check of handlers.
func (d *doctor) approvals(ctx context.Context) (findings []Finding, err error) {
	all, err := effects.Approvals(ctx, d.q)
	for _, a := range all {
		if a.Handled && !a.AuthorizerUp {
			findings = append(findings, Finding{
				Check: "approvals", Level: Problem, Count: 1,
				Summary: fmt.Sprintf("effect %q needs approval, but no worker that handles it has an authorizer, so none is sent", a.Effect),
				Remedy: "Start a worker that calls AuthorizeEffects. If approval is no longer wanted: towpath effects lift-approval " +
					ShellWord(a.Effect) + " --reason TEXT",
			})
		}
	}
	return orOK(findings, "approvals", "no effect lacks the authorizer that it needs"), err
}

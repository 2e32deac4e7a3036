package adapters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/fault"
	"github.com/towpath-dev/towpath/internal/pg"
)

const expiryWarning = 48 * time.Hour

// Certificate is the outcome of running the adaptertest suite against a driver.
type Certificate struct {
	Adapter  string    `json:"adapter"`
	Digest   string    `json:"digest"` // of the descriptor
	IssuedAt time.Time `json:"issued_at"`
	// Evidence says where the run can be looked into. A host may put its own, such as a build's link, in the suite's place.
	Evidence string  `json:"evidence"`
	Checks   []Check `json:"checks"`
}

// Check is one test of the suite.
type Check struct {
	Name    string `json:"name"`
	Problem string `json:"problem,omitempty"` // empty if it passed
}

// Err returns what the driver got wrong, or nil if the certificate is a passing one.
func (c Certificate) Err() error {
	var problems []string
	for _, check := range c.Checks {
		if check.Problem != "" {
			problems = append(problems, check.Name+": "+check.Problem)
		}
	}
	switch {
	case len(c.Checks) == 0:
		return errors.New("no check was run")
	case len(problems) > 0:
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

func (s *shared) certificateProblem(ctx context.Context, st AdapterInfo) string {
	switch c := st.Certificate; {
	case c == nil:
		return "it has no certificate for its descriptor"
	case c.Err() != nil:
		return "it failed certification: " + c.Err().Error()
	case !st.readAt.Before(st.ExpiresAt):
		return "its certificate expired at " + st.ExpiresAt.Format(time.RFC3339)
	case s.cfg.AcceptEvidence != nil:
		if err := s.cfg.AcceptEvidence(ctx, *c); err != nil {
			return "the host does not accept its certificate's evidence: " + err.Error()
		}
	}
	return ""
}

// Certify stores a certificate, which counts while the adapter has the descriptor
// that it names. A failing one makes the adapter inactive. One that is older than the stored one is dropped.
func (r *Registry) Certify(ctx context.Context, c Certificate) error {
	if err := r.enterAsHost(ctx, c.Adapter); err != nil {
		return err
	}
	return r.storeCertificate(ctx, c)
}

func (s *shared) storeCertificate(ctx context.Context, c Certificate) error {
	age := time.Since(c.IssuedAt)
	var f faults
	f.name("its digest", c.Digest)
	f.require(strings.TrimSpace(c.Evidence) != "", "it has no evidence")
	f.require(age > -time.Minute, "it is dated in the future")
	f.require(age < s.cfg.CertificateLife, "it has expired: run the suite again")
	if err := f.of(fmt.Sprintf("the certificate of adapter %q", c.Adapter)); err != nil {
		return err
	}
	err := s.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		return pg.Exec(ctx, tx, `
			INSERT INTO towpath.certificate AS c (adapter, digest, certificate, issued_at, expires_at)
			SELECT $1, $2, $3::text::json, issued, issued + $5::bigint * interval '1 microsecond'
			FROM (SELECT towpath.clock() - $4::bigint * interval '1 microsecond' AS issued) t
			ON CONFLICT (adapter, digest) DO UPDATE
			SET certificate = excluded.certificate, issued_at = excluded.issued_at, expires_at = excluded.expires_at
			WHERE c.issued_at <= excluded.issued_at`,
			c.Adapter, c.Digest, string(encode(c)), max(age, 0).Microseconds(), s.cfg.CertificateLife.Microseconds())
	})
	if err != nil {
		return err
	}
	s.nudgeAdapter(ctx, "", c.Adapter)
	return nil
}

func (s *shared) nudgeAdapter(ctx context.Context, tenant, adapter string) {
	if st, err := s.status(ctx, adapter); err == nil {
		s.nudge(ctx, tenant, st.Descriptor.Effects)
	}
}

// renew stores only a pass. A sandbox's bad moment must not stop the calls of every worker.
func (b *boundary) renew(ctx context.Context) error {
	c, err := b.Certify(ctx)
	switch {
	case err != nil:
	case c.Adapter != b.d.ID || c.Digest != b.digest:
		err = errors.New("the certificate is for another descriptor")
	case c.Err() != nil:
		err = c.Err()
	default:
		err = b.storeCertificate(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("certify adapter %q: %w", b.d.ID, err)
	}
	return nil
}

// Renew looks at the certificates of this process's adapters. It renews those that
// are half spent, where it can, and logs a warning for any other that is expiring.
// A worker.App calls it by itself.
func (r *Registry) Renew(ctx context.Context) error {
	r.mu.Lock()
	local := slices.Clone(r.local)
	r.mu.Unlock()
	var errs []error
	for _, b := range local {
		st, err := r.status(ctx, b.d.ID)
		switch {
		case err != nil, st.digest != b.digest: // a newer build's to look after
		case b.Certify != nil && st.ExpiresAt.Sub(st.readAt) < r.cfg.CertificateLife/2:
			err = b.renew(ctx)
		case st.Expiring && b.Certify == nil:
			r.stores.Log.Warn("an adapter's certificate is expiring: certify it again",
				zap.String("adapter", b.d.ID), zap.Time("expires_at", st.ExpiresAt))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Withdraw takes back the evidence for an adapter. Every worker holds its next
// call, for all tenants, until [Registry.Reinstate]. No new certificate undoes it.
func (r *Registry) Withdraw(ctx context.Context, adapter string, actor engine.Actor, reason engine.Reason) error {
	var f faults
	if f.name("the actor", string(actor)); len(f) > 0 {
		return f[0]
	}
	return r.setWithdrawn(ctx, adapter, string(actor), fault.Text(string(reason)))
}

// Reinstate undoes [Registry.Withdraw].
func (r *Registry) Reinstate(ctx context.Context, adapter string) error {
	err := r.setWithdrawn(ctx, adapter, "", "")
	if err == nil {
		r.nudgeAdapter(ctx, "", adapter)
	}
	return err
}

func (r *Registry) setWithdrawn(ctx context.Context, adapter, actor, reason string) error {
	if err := r.enterAsHost(ctx, adapter); err != nil {
		return err
	}
	return r.change(ctx, noAdapter(adapter), `
		UPDATE towpath.adapter
		SET withdrawn_by = nullif($2, ''), reason = nullif($3, ''), withdrawn_at = CASE WHEN $2 <> '' THEN towpath.clock() END
		WHERE id = $1 RETURNING true`, adapter, actor, reason)
}

// change runs a statement that returns true, and gives the error if it finds no row.
func (s *shared) change(ctx context.Context, ifNone error, statement string, args ...any) error {
	return s.stores.DB.Transact(ctx, func(tx *pg.Tx) error {
		found, err := pg.One(ctx, tx, statement, args, new(bool))
		if err == nil && !found {
			return ifNone
		}
		return err
	})
}

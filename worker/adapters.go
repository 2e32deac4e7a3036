package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/runner"
	"github.com/towpath-dev/towpath/internal/store/definitions"
	"github.com/towpath-dev/towpath/reconcile"
)

// registerAdapters comes before the application's setup, which may install them.
func (a *App) registerAdapters(ctx context.Context) error {
	for len(a.settings.adapters) > 0 {
		adapter := a.settings.adapters[0]
		if err := a.register(ctx, adapter.Adapter); err != nil {
			return err
		}
		a.settings.adapters, a.toInstall = a.settings.adapters[1:], append(a.toInstall, adapter)
	}
	return nil
}

func (a *App) register(ctx context.Context, adapter adapters.Adapter) error {
	if certify := adapter.Certify; certify != nil && a.settings.noRenewal {
		c, err := certify(ctx)
		if err == nil {
			err = c.Err()
		}
		if err == nil {
			err = a.Adapters.Certify(ctx, c)
		}
		if err != nil {
			return fmt.Errorf("certify adapter %q: %w", adapter.Driver.Descriptor().ID, err)
		}
		adapter.Certify = nil
	}
	return a.Adapters.Register(ctx, adapter)
}

// installAdapters comes after the application's setup, which may make their mandates.
func (a *App) installAdapters(ctx context.Context) error {
	for _, adapter := range a.toInstall {
		for _, tenant := range slices.Sorted(maps.Keys(adapter.Installations)) {
			in := adapter.Installations[tenant]
			in.Adapter = adapter.Driver.Descriptor().ID
			in.ID = cmp.Or(in.ID, in.Adapter)
			if err := a.install(ctx, tenant, in); err != nil {
				return fmt.Errorf("tenant %q: %w", tenant, err)
			}
		}
	}
	return reconcile.New(a.Engine, a.settings.webhookPolicy()).MountWebhooks(a.Mux)
}

// install turns on only what nobody has switched yet, so that a restart does not undo an operator's choice.
func (a *App) install(ctx context.Context, tenant string, in adapters.Installation) error {
	// What settings have turned on is ready only while some worker's settings still list it.
	runner.Of(a.Engine).Announce(definitions.KindInstallation, definitions.InstallationName(tenant, in.ID))
	registry := a.Adapters.Tenant(tenant).By(configActor, "")
	if err := registry.Install(ctx, in); err != nil {
		return err
	}
	p, err := registry.GetInstallation(ctx, in.ID)
	switch {
	case err != nil:
		return err
	case p.SwitchedBy == "":
		return registry.Enable(ctx, in.ID, configActor)
	case len(p.Reasons) > 0:
		a.Logger.Warn("an installation is not ready, so its effects are held",
			zap.String("tenant", tenant), zap.String("installation", in.ID), zap.Strings("reasons", p.Reasons))
	}
	return nil
}

// webhookPolicy trusts by default what the adapter's boundary has verified: the
// tenant's own signature, about that tenant's effect of that adapter.
func (s settings) webhookPolicy() reconcile.Config {
	if s.webhooks != nil {
		return *s.webhooks
	}
	agree := func(context.Context, reconcile.Resolution, engine.EffectInfo) error { return nil }
	return reconcile.Config{Authorize: agree, Verify: agree}
}

// keepCertificates runs until the app's context ends.
func (a *App) keepCertificates() {
	every := time.Hour
	if life := a.settings.host.CertificateLife; life > 0 {
		every = min(every, max(life/8, time.Millisecond))
	}
	for {
		if err := a.Adapters.Renew(a.Context); err != nil && a.Context.Err() == nil {
			a.Logger.Error("could not renew a certificate", zap.Error(err))
		}
		select {
		case <-time.After(every):
		case <-a.Context.Done():
			return
		}
	}
}

package adapters

// Ledger returns the registry's own ledger, for a test to get between it and the boundary.
func (r *Registry) Ledger() *Ledger { return r.cfg.Ledger }

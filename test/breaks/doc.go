// Package breaks holds no code but its tests, of what happens when Postgres forgets
// commits: in a failover to a standby that is behind, or in a restore.
//
// Worker processes run a shop (shop_test.go) against a provider that has no idempotency
// (provider_test.go), on real servers and as a role that is no superuser. The tests see
// Towpath only through its public API and its views.
//
// "make test-faults" tries each incident once. "make breaks" tries every combination.
package breaks

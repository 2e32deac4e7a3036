// Package chaos holds no code but its tests, which try to break Towpath's promises
// with real processes, real signals and a real Postgres.
//
// Workers run a shop (shop_test.go) against a provider that has no idempotency and keeps its own
// ledger (provider_test.go). Customers place orders (customers_test.go) while seeded faults strike
// (faults_test.go). A checker then compares all that was promised with all that was done (checker_test.go).
// In a round of breaks (breaks_test.go), the faults are failovers and restores, and no person helps.
//
// "make test-faults" runs a short round. "make chaos", "make breaks", "make mutants" and "make soak" run the long ones.
package chaos

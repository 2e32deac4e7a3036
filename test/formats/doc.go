// Package formats holds a database as each release stored it, and the test that
// later code opens it whole and finishes its work.
//
// A fixture is the release's migrations, and then the rows of a worker that
// crashed with runs, effects, plans and schedules in every status. Once released
// it is never changed. A release that adds a migration adds a fixture:
//
//	go test ./test/formats -run Record -record
package formats

// Package release holds the tests of the ways in which Towpath is handed over:
// go install, go get and the archives. `make test-release` runs them.
package release

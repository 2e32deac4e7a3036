// Package manual holds the tests of the README and the pages under docs/: their
// Go compiles, and their links lead somewhere.
package manual

// Package bounds holds the tests that Towpath's costs are bounded: that no working
// statement scans a large table, that each limit holds on every route, and that
// time and memory grow in step with the load.
//
// The costly ones have the build tag "long". Run them with "make limits" and "make scale".
package bounds

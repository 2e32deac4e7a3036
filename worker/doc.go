// Package worker wires a process that works runs and effects.
//
// A worker binary is one call of [Main], which reads the flags, connects, lets
// the application register its handlers, serves health and metrics, and drains on SIGTERM.
//
// An application that has a main function of its own builds the same [App] with
// [New], and starts and stops it itself.
package worker

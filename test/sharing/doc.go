// Package sharing tests how tenants, fair keys and providers share a worker's slots and a queue.
package sharing

// Package adapters decides who may call which provider. It is for hosts that act
// for many tenants; a plain effect handler needs none of it. Any doubt means no.
//
// Four things must agree before a call is made, and all are kept in Postgres, so
// that every worker sees a change at its next call:
//
//   - A [Descriptor] says what an adapter can do, and where it may reach.
//   - A [Certificate] says that its [Driver] passed the suite in package adaptertest.
//   - An [Installation] says what one tenant may do with it.
//   - An [Envelope], the effect's input, says what is asked for this time.
//
// A request that breaks the policy is a dead letter. One that meets a condition
// which an operator can mend is held, and goes on by itself afterwards.
package adapters

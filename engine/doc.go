// Package engine runs durable workflows and effects on Postgres.
//
// A workflow is an ordinary Go function. The engine runs it from the top, and
// each durable call in it either returns what the run's journal holds, or does
// its work and records the outcome. So a run survives crashes, deploys and long
// waits, and holds no worker while it waits.
//
// There are three ways to do work:
//
//   - [Step] runs a function and records its result. After a crash in the middle it runs again.
//   - [TxStep] does so in the transaction that records it, so its SQL commits once.
//   - [Effect.Call] makes a call that must not be repeated, such as a charge. After a
//     crash in the middle it is quarantined, until evidence says what became of it.
//
// And these are the ways to wait: [Sleep], a [Signal], an [Update], an [Event], a [Callback],
// a [Future] from [Go] or [Workflow.Child], and [Select] over any of them. A run shows
// its progress to others through a [State] or a [Stream].
//
// Because the function runs again on every resume, it must reach the same calls
// given the same results. Read clocks, random numbers, files and databases
// inside a step, and sort a map's keys before ranging over them.
//
// An [Engine] that has not been started is a client: it can start, signal and
// inspect runs, alone or inside the application's own transaction.
package engine

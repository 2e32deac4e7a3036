// Package migrations creates and upgrades Towpath's schema, together with the
// River tables that share it.
//
// Call [Apply] when deploying, or run the migrate command. Teams with a migration
// tool of their own give it the output of [SQL] instead. Either way, a worker
// calls [Check] when it starts and refuses a schema that it cannot use.
//
// Migrations are numbered and only go forward. Each commits together with the row
// that records it, so a schema is always at a whole version.
package migrations

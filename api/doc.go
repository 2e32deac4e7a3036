// Package api keeps Towpath's public Go API from breaking.
//
// The file towpath.txt lists every exported name, as Go declarations. The test
// lists the source in the same way and has apidiff compare the two. After a
// compatible change, `make api` rewrites the file.
//
// It is a module of its own, so that apidiff stays out of users' go.mod.
package api

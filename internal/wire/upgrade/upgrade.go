// Package upgrade is how a client hands a running ApplicationMaster a new program.
//
// The client stages the program in the application's private directory, and posts a [Request] to [Path] on the
// master's server. A master that takes it up replaces its process, which breaks the connection. So the client
// posts it again, until a master answers: status 200 if the program runs, 409 with the reason if it never
// will, and 503 to be asked again. The parties may be built from different releases, so none of this ever changes.
package upgrade

import "github.com/yarnam/yarnam/records"

// Path is the route of a [Request].
const Path = "/yarnam/upgrade"

// A Request asks one attempt to become a program.
type Request struct {
	// ID is random, and tells a repeat from a new request.
	ID string `json:"id"`
	// Attempt keeps a program that has killed one attempt from being tried on the next.
	Attempt int                   `json:"attempt"`
	Program records.LocalResource `json:"program"`
}

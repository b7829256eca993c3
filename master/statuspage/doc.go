// Package statuspage shows what a master is doing, as a web page for the
// application's tracking URL and as JSON.
//
// The page has the job's progress, its tasks by state, the asks that wait and
// why, lost and excluded nodes, what was recovered, and a timeline of tries. It
// is read-only and loads nothing else. Its one script refreshes it in place, and it works
// without that. Its size does not depend on the number of tasks.
//
// [Serve] listens and sets the tracking URL. [Handler] is just the page, for
// a server of your own. Neither asks who the reader is: see [Options.Allow].
// [Write] draws the page from an application's history, also after its end.
//
// # Requests
//
// The handler answers alike at any path, and the page's links change only the query:
//
//	state    pending, launching, running, succeeded, failed, stopped or retrying
//	name     a part of a task's name, in any case
//	node     a host, or a node as host:port
//	offset   how many of the matching tasks to skip
//	limit    how many to list: 100 by default, and at most 1000
//	refresh  seconds after which a browser refreshes the page
//	format   json, for the same data as JSON
//
// The JSON's fields are listed in docs/status-page.md. More may be added, but
// none is removed or changes its meaning.
package statuspage

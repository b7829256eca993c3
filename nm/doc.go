// Package nm starts, watches and stops containers on their NodeManagers.
//
// One [Client] serves every node, and is safe for concurrent use. It keeps one call in flight to
// each node, and sends what gathers meanwhile as one batch, so a stuck node delays no other. It
// rides out a node's restart and lost replies. The tokens that nodes demand come from the dialer's
// credentials, where package amrm puts them.
//
// [Client.Start] takes a grant and a launch context, which package launch builds, and returns a
// [Handle]. [Client.Attach] gives one for a container that already runs. Starting and stopping may
// be repeated: a container runs once. Closing the client leaves containers running.
//
// # Callbacks
//
// [Client.StartAsync], [Handle.StopAsync] and [Handle.StatusAsync] return at once, and pass what their
// waiting forms return to a callback. They take no goroutine for a request, so use them for thousands
// of containers, or from an event loop.
//
//   - The callback is called exactly once, and never within the call that it was given to. It may be nil.
//   - The caller may change its arguments once the call has returned.
//   - A client's callbacks run one at a time. A slow one delays the others, but no call to a node.
//     One may use the client, but not close it.
//   - cancel does what the end of the waiting form's context does. Calling it is optional: every
//     request ends in time, or when the client is closed.
package nm

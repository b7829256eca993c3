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
package nm

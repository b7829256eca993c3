// Package rpc is a client for Hadoop IPC, the protocol of ResourceManagers,
// NodeManagers and NameNodes.
//
// Most programs need only a [Dialer], which every other client of this module
// takes. With zero options it finds the site's settings and the user's
// [Credentials] in the environment, inside a container or outside:
//
//	d, err := rpc.NewDialer(rpc.Options{})
//
// A [Client] calls the methods of one [Service]. It connects when needed,
// authenticates with a token, Kerberos or a plain user name, keeps many calls in
// flight on one connection, and carries them through restarts and failovers by
// repeating them unchanged.
//
// # Errors
//
// An exception on the server is a [*RemoteError], which keeps Java's class and
// message. Test for the common ones with [errors.Is] and the sentinels, such as
// [ErrInvalidToken]. A failure that may pass matches [ErrUnavailable] once the
// retries are used up. No error, log line or formatted value shows a secret.
package rpc

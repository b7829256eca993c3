// Package rm is the client of the ResourceManager: it submits applications,
// watches and kills them, reaches their masters, reads their logs, and lists the
// cluster's nodes and queues.
//
// [Run] is a whole client. It copies a program and its files to the cluster's file
// system, creates the change log, fetches delegation tokens, has YARN start the
// program as the ApplicationMaster (AM), and waits for the end. By default that
// program is the running one, so one binary can be both client and AM:
//
//	err := rm.Run(ctx, rm.Spec{Name: "index", Args: os.Args[1:]})
//
// The program is uploaded once, to a cache of the user's, and the nodes keep their
// copies of it. [File.Cache] does the same for other files.
//
// [Client.Submit] returns an [Application] instead, with which to do more:
//
//   - [Application.Watch], [Application.Wait] and [Application.Supervise] follow it.
//   - [Application.HTTPClient], [Application.DialAM] and [Application.FindAM] reach
//     its AM, in whichever attempt. A task has them too, through [Client.Current].
//   - [Application.CopyLog] reads or follows a container's output.
//
// With [Spec.Unmanaged] nothing is started. The caller acts as the AM itself,
// through [Application.Dialer].
//
// Every call waits out a restart or failover of the ResourceManager.
package rm

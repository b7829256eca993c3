// Package changelog is an ApplicationMaster's durable record of its containers and tasks. It lets the
// next attempt take up what the last one left.
//
// Package master keeps a log by itself. A program on amrm and nm uses this package directly:
//
//   - The submitter calls [Create] once, as rm.Submit does.
//   - Each attempt calls [Open], which fences out every earlier writer and reads the [State].
//   - It gives [Log.Live] to amrm.Client.Expect, so that each is sure to get a completion. [Join] tells
//     which of them are known to run, and which other survivors to release. A late survivor that is
//     not live is released too.
//   - The program calls [Log.Commit] before it acts: [ContainerAdded] before a launch, and
//     [ContainerRemoved] before it acknowledges a completion.
//
// examples/lowlevel is such a program.
//
// A commit that has returned nil is never lost. One that has not may be there or not, but never in
// part. The log lives in a directory on HDFS, on the local file system or in an object store, and compacts
// itself, so its size follows the state and not the history. docs/log-format.md describes its files.
package changelog

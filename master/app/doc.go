// Package app is the whole main function of a program that is client,
// ApplicationMaster and worker:
//
//	func main() { app.Main(app.Spec{Name: "index"}, job) }
//
// What [Main] does depends on the process's [master.Role]:
//
//   - A client submits the program with its own arguments, prints the
//     application's id and progress, and waits for the end. Ctrl-C kills the
//     application.
//   - The master runs job under [master.Run]. It serves the status page, and
//     logs one line for each try.
//   - A task, which job starts with [master.Master.Self], runs [Spec.Worker].
//     It never submits anything. A pool's worker runs [Spec.Pool].
//
// Main reads no flags. Parse your own first: the master gets the client's.
//
// Package embedded lets the program run where there is no cluster, and package
// apptest runs it in a test.
package app

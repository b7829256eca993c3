// Package yarntest runs a YARN cluster inside the process, for tests and first
// steps. It is not a scheduler for production: it has no queue limits, no
// Kerberos and no isolation, and anyone who can reach its loopback ports can run
// commands as the process's user.
//
// [New] or [Start] gives a [Cluster] of one ResourceManager and some nodes.
// Unchanged clients, Hadoop's Java ones too, talk to it over the real wire
// protocol with token authentication. It keeps the ResourceManager's rules,
// awkward ones included, but grants at once, so a job takes milliseconds.
//
// A container runs as a real process, as a Go function, or as nothing at all:
// see [Options.Run]. With [Options.InMemory] there are no sockets, and the
// cluster works under [testing/synctest], where a ten-minute expiry takes an
// instant.
//
// Methods such as [Cluster.RestartRM], [Cluster.LoseNode] and
// [Cluster.KillMaster] inject faults. [Cluster.Intercept] watches, holds or
// fails any call, or drops its reply. [Cluster.Application] and [Cluster.Nodes]
// tell what the ResourceManager believes, and [Cluster.CheckLeaks] what was left
// behind.
//
// A [Node] also stands alone: [StartNode] joins one to a real ResourceManager.
package yarntest

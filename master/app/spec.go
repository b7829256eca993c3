package app

import (
	"context"
	"io"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// A Spec describes a program. The zero value is right for one whose tasks run
// other commands, on the cluster that the yarn command would use.
type Spec struct {
	// Name is what YARN's pages show, and how [Main] begins an error. The default
	// is the program's name.
	Name string
	// Worker is what the program does as a task. Its context ends at SIGTERM.
	Worker func(context.Context, *Task) error
	// Pool is what the program does as a worker of a pool. The zero value runs commands.
	Pool pool.Worker

	// Submit is what the client submits. Its Name defaults to the one above, and
	// nil Args are the client's own. With a Keytab the client logs in from that too.
	// Without a Progress, long uploads are shown on standard error. It cannot be Unmanaged.
	// A zero Keep is [rm.DefaultKeep].
	Submit rm.Spec
	// ResumeFlag names the program's own flag that sets Submit.Resume, such as "-resume". If the
	// application fails or is killed, the client then tells how to resume it.
	ResumeFlag string
	// Timeout, if positive, has the client kill the application after so long. In
	// case the client is gone by then, Submit.Lifetime defaults to a minute more.
	Timeout time.Duration
	// Client, if set, runs in the client once the application is submitted, and
	// the client waits for it to return. Its error kills the application. Its
	// context ends at a signal or the Timeout, but not with the application.
	Client func(context.Context, *Client) error
	// OwnOutput leaves the client's standard output, and the showing of progress, to Client.
	// The application's id, verdict and result go to standard error.
	OwnOutput bool
	// Detach has the client exit once Client has returned, and leave the
	// application running. An embedded cluster would end with it, so on one the client
	// stays, and prints the HADOOP_CONF_DIR with which other clients reach that cluster.
	Detach bool
	// Embedded lets the client start a cluster of its own: see package embedded.
	// Without it, finding no cluster is an error.
	Embedded Embedder

	// Master configures the master.
	Master master.Options
	// Page configures the status page, which by default anyone may read. Its address
	// takes the place of Master.TrackingURL.
	Page statuspage.Options
	// NoPage serves no status page.
	NoPage bool
}

// An Embedder starts a cluster inside the client's process. It is an interface
// so that a program which needs none links none.
type Embedder interface {
	// Start returns nil, and no error, if the client should use the host's own
	// cluster. It may print to stdout and stderr until the cluster is closed.
	Start(stdout, stderr io.Writer) (Cluster, error)
}

// A Cluster is what an [Embedder] starts. Its methods are as yarntest.Cluster's.
type Cluster interface {
	Dialer() *rpc.Dialer
	SiteDir() string
	Close() error
}

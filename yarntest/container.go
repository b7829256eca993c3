package yarntest

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/nodemanager"
	"github.com/yarnam/yarnam/yarntest/internal/process"
)

// A Container is what [NodeOptions.Run] sees of the container that it runs: the things that a
// process would be started with. Run is called again, with a new Container of the same ID, when
// the node relaunches or re-initializes it.
type Container struct {
	ID       records.ContainerID
	Node     records.NodeID
	Resource records.Resource // at the launch
	Master   bool             // it holds an ApplicationMaster

	launch *nodemanager.Launch
	dialer func() *rpc.Dialer
	output func(c *Container, file, line string)
}

func (o NodeOptions) run(ctx context.Context, l *nodemanager.Launch) int {
	c := &Container{ID: l.ID, Node: l.Node, Resource: l.Resource, Master: l.Master, launch: l, output: o.Output}
	c.dialer = sync.OnceValue(func() *rpc.Dialer {
		d, err := l.Dialer()
		if err != nil {
			panic(err) // fails the container; the node's own dialer has accepted the same settings
		}
		return d
	})
	if o.Run == nil {
		return c.Exec(ctx)
	}
	return o.Run(ctx, c)
}

// Idle is a [NodeOptions.Run] that does nothing until the container is stopped. It touches no
// file and is cheap enough for tests of scale.
func Idle(ctx context.Context, _ *Container) int {
	<-ctx.Done()
	return 0
}

// Getenv returns a variable of the container's environment, as its process would see it.
func (c *Container) Getenv(name string) string {
	env, _ := c.launch.Interpret()
	return env[name]
}

// Args returns the program and the arguments of the container's first command. No shell is run
// for it: quotes, escapes, variables and redirections are understood, and other syntax is not.
func (c *Container) Args() []string {
	_, args := c.launch.Interpret()
	return slices.Clone(args)
}

// Dialer returns a dialer with the container's tokens and environment, to be used where a process
// would make its own. Its connections and ports are cut the instant that the container is killed or ends.
func (c *Container) Dialer() *rpc.Dialer { return c.dialer() }

// Dir returns the working directory. Until it is called, the node has checked the container's
// files but has not copied them.
func (c *Container) Dir() (string, error) { return c.launch.Dir() }

// Signals returns a channel of the SIGTERM and SIGQUIT that the ApplicationMaster sends. Until it
// is called, SIGTERM kills the container and SIGQUIT does nothing. A stop is no signal: it ends
// the context.
func (c *Container) Signals() <-chan syscall.Signal { return c.launch.Signals() }

// Exec runs the container's command as a NodeManager does, and returns its exit code: in the
// working directory, through a launch script, in a process group of its own. When ctx ends the
// group gets TERM, and KILL 250 ms later. Where there is no bash, and on Windows, the container
// fails with diagnostics that say so.
func (c *Container) Exec(ctx context.Context) int {
	if c.output != nil {
		defer c.followLogs()()
	}
	return c.launch.Exec(ctx)
}

func (c *Container) followLogs() (stop func()) {
	done := make(chan struct{})
	var followers sync.WaitGroup
	for _, file := range []string{"stdout", "stderr"} {
		log := process.NewFollower(filepath.Join(c.Getenv("LOG_DIRS"), file), done)
		followers.Go(func() { log.Lines(func(line string) { c.output(c, file, line) }) })
	}
	return func() {
		close(done)
		followers.Wait()
	}
}

package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/storage/remotelogs"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// ErrLogsGone is matched by the error for logs that have left their node, as the
// application has ended, and that were not aggregated or cannot be read. It says which.
var ErrLogsGone = errors.New("the logs have left the node")

// LogOptions say what [Application.CopyLog] copies. The zero value is all that
// the container has written to its standard output so far.
type LogOptions struct {
	// File is a name in the container's log directory, such as "stderr". The
	// default is "stdout".
	File string
	// Tail, if positive, skips all but so many bytes of what is already there.
	Tail int64
	// Follow waits for the container to start and for the file to appear, and
	// copies what is added until the container has ended. It outlasts an outage
	// of the node for as long as the ResourceManager counts on the container.
	Follow bool
	// Ended is for a follower that hears of the container's end by itself, as from
	// the AM. Once it is closed, the rest is copied at once, and the node is not polled.
	Ended <-chan struct{}
}

// CopyLog writes one of a container's log files to w, each byte once. It reads
// from the container's node, and from the cluster's file system what the node has
// aggregated: all files once the application has ended, and before that those
// that [Spec.LogAggregation] rolls away. A file that is cut short is copied again
// from its start. If the node no longer has the logs and they cannot be read
// elsewhere, the error matches [ErrLogsGone]. For a file that the container has
// not written, it matches [io/fs.ErrNotExist].
//
// c comes from [Application.TaskContainer], [Application.Containers],
// [Application.AMContainers] or the AM. Its ID is enough, but without its Node or
// HTTPAddress an ended container is sought on every node. Requests use HTTPS if
// yarn.http.policy says so, and SPNEGO if the node asks for it. They are never
// sent on to another host.
func (a *Application) CopyLog(ctx context.Context, w io.Writer, c records.Container, opts LogOptions) error {
	opts.File = cmp.Or(opts.File, "stdout")
	switch {
	case strings.ContainsAny(opts.File, `/\;`), opts.File == ".", opts.File == "..":
		return fmt.Errorf("rm: LogOptions.File is %q, and must be a plain name; LogFiles lists them", opts.File)
	case opts.Tail < 0:
		return fmt.Errorf("rm: LogOptions.Tail is %d, and must not be negative", opts.Tail)
	}
	return a.withLogs(ctx, c, "read "+opts.File, func(ctx context.Context, logs *containerLogs) error {
		return newLogCopy(logs, w, opts).run(ctx)
	})
}

// A LogFile is a file in a container's log directory.
type LogFile struct {
	Name string
	Size int64
}

// LogFiles lists the files that [Application.CopyLog] can copy, by name. It fails
// as that does, also if there are none.
func (a *Application) LogFiles(ctx context.Context, c records.Container) (files []LogFile, err error) {
	err = a.withLogs(ctx, c, "list the logs", func(ctx context.Context, logs *containerLogs) error {
		sizes, err := logs.sizes(ctx)
		for _, name := range slices.Sorted(maps.Keys(sizes)) {
			files = append(files, LogFile{Name: name, Size: sizes[name]})
		}
		return err
	})
	return files, err
}

// TaskContainer returns the container of a task's try, from [Application.History], for [Application.CopyLog] and
// [Application.LogFiles]. Tries count from 1, and 0 is the last. If there is no such try, the error matches
// [io/fs.ErrNotExist].
func (a *Application) TaskContainer(ctx context.Context, task string, try int) (records.Container, error) {
	history, err := a.History(ctx)
	if err != nil {
		return records.Container{}, err
	}
	t, known := history.Task(task)
	for _, past := range slices.Backward(t.Tries) {
		if try == 0 || past.Try == try {
			return records.Container{ID: past.ID, Node: past.Node, HTTPAddress: past.HTTPAddress, Resource: past.Resource}, nil
		}
	}
	switch {
	case !known:
		return records.Container{}, noSuchTryError(fmt.Sprintf("rm: the history of %s has no task %q", a.id, task))
	case len(t.Tries) == 0:
		return records.Container{}, noSuchTryError(fmt.Sprintf("rm: task %q of %s has had no container", task, a.id))
	}
	return records.Container{}, noSuchTryError(fmt.Sprintf("rm: task %q of %s has no try %d: its history has those from %d to %d",
		task, a.id, try, t.Tries[0].Try, t.Tries[len(t.Tries)-1].Try))
}

type noSuchTryError string

func (e noSuchTryError) Error() string { return string(e) }
func (noSuchTryError) Unwrap() error   { return fs.ErrNotExist }

// withLogs calls do until the client is closed, and says in its error what failed where.
func (a *Application) withLogs(ctx context.Context, c records.Container, what string, do func(context.Context, *containerLogs) error) error {
	if owner := c.ID.Attempt.Application; owner != a.id {
		if !a.inherited(ctx, c.ID) {
			return fmt.Errorf("rm: %v is not a container of %s", c.ID, a.id)
		}
		a = a.client.Attach(owner)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.client.open, func() { cancel(rpc.ErrClosed) })()
	if a.client.open.Err() != nil {
		cancel(rpc.ErrClosed)
	}
	logs := &containerLogs{app: a, container: c, rolled: remotelogs.Rolled(a.client.dialer.Config())}
	if err := do(ctx, logs); err != nil {
		return fmt.Errorf("rm: %s of %v on %s: %w", what, c.ID, logs.nodeName(), cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// inherited reports whether a container is one of an application that this one has resumed.
func (a *Application) inherited(ctx context.Context, id records.ContainerID) bool {
	history, _ := a.history(ctx) // without one it has inherited nothing
	return slices.ContainsFunc(history.Tasks, func(t changelog.TaskHistory) bool {
		return slices.ContainsFunc(t.Tries, func(try changelog.Try) bool { return try.ID == id })
	})
}

package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/nmweb"
	"github.com/yarnam/yarnam/rpc"
)

// A follower asks again after the first pause, and less often while nothing comes.
const firstLogPause, lastLogPause = 100 * time.Millisecond, 2 * time.Second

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

// CopyLog writes one of a container's log files to w, each byte once, as the
// container's node serves it. A file that is cut short is copied again from its
// start. The node keeps the files until some time after the application's end;
// then the error matches [ErrLogsGone]. For a file that the container has not
// written, it matches [io/fs.ErrNotExist].
//
// c comes from [Application.Containers], [Application.AMContainers] or the AM. Its
// ID is enough, but without its HTTPAddress an ended container is sought on
// every node. Requests use HTTPS if yarn.http.policy says so, and SPNEGO if the
// node asks for it. They are never sent on to another host.
func (a *Application) CopyLog(ctx context.Context, w io.Writer, c records.Container, opts LogOptions) error {
	opts.File = cmp.Or(opts.File, "stdout")
	switch {
	case strings.ContainsAny(opts.File, `/\;`), opts.File == ".", opts.File == "..":
		return fmt.Errorf("rm: LogOptions.File is %q, and must be a plain name; LogFiles lists them", opts.File)
	case opts.Tail < 0:
		return fmt.Errorf("rm: LogOptions.Tail is %d, and must not be negative", opts.Tail)
	}
	return a.onNode(ctx, c, "read "+opts.File, func(ctx context.Context, c records.Container) (err error) {
		cursor := &nmweb.Cursor{Client: a.client.web(), Container: c, File: opts.File, Tail: opts.Tail}
		if opts.Follow {
			return a.follow(ctx, w, cursor, opts.Ended)
		}
		_, _, err = cursor.Copy(ctx, w)
		return err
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
	err = a.onNode(ctx, c, "list the logs", func(ctx context.Context, c records.Container) error {
		found, err := a.client.web().Files(ctx, c)
		for _, f := range found {
			files = append(files, LogFile(f))
		}
		if err == nil && len(files) == 0 {
			return nmweb.ErrAbsent
		}
		return err
	})
	slices.SortFunc(files, func(a, b LogFile) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

// onNode finds a container's node, calls do, and explains its failure.
func (a *Application) onNode(ctx context.Context, c records.Container, what string, do func(context.Context, records.Container) error) (err error) {
	if c.ID.Attempt.Application != a.id {
		return fmt.Errorf("rm: %v is not a container of %s", c.ID, a.id)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.client.open, func() { cancel(rpc.ErrClosed) })()
	if a.client.open.Err() != nil {
		cancel(rpc.ErrClosed)
	}

	if c.HTTPAddress == "" {
		c, err = a.seek(ctx, c.ID)
	}
	if err == nil {
		err = do(ctx, c)
	}
	if errors.Is(err, nmweb.ErrAbsent) {
		err = a.explainAbsence(ctx, c)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("rm: %s of %v on %s: %w", what, c.ID, cmp.Or(c.HTTPAddress, "any node"), cmp.Or(context.Cause(ctx), err))
}

// follow copies until a round that began after the container's end.
func (a *Application) follow(ctx context.Context, w io.Writer, cursor *nmweb.Cursor, told <-chan struct{}) error {
	for wait, ended := firstLogPause, false; ; {
		select {
		case <-told:
			ended = true
		default:
		}
		n, running, err := cursor.Copy(ctx, w)
		if mayPass := errors.Is(err, nmweb.ErrAbsent) || errors.Is(err, rpc.ErrUnavailable); ended || err != nil && !mayPass {
			return err
		}
		if !running {
			if ended, err = a.hasEnded(ctx, cursor.Container); err != nil {
				return err
			} else if ended {
				continue
			}
		}
		if wait = min(wait+wait/4, lastLogPause); n > 0 {
			wait = firstLogPause
		}
		select {
		case <-time.After(wait):
		case <-told:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// hasEnded asks the node, and the ResourceManager if the node cannot tell: it
// knows a container neither before its start nor long after its end.
func (a *Application) hasEnded(ctx context.Context, c records.Container) (bool, error) {
	done, err := a.client.web().Done(ctx, c)
	if !errors.Is(err, nmweb.ErrAbsent) && !errors.Is(err, rpc.ErrUnavailable) {
		return done, err
	}
	_, held, err := a.lookUp(ctx, c.ID)
	return !held, err
}

package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
	"github.com/yarnam/yarnam/rm/internal/nmweb"
	"github.com/yarnam/yarnam/rpc"
)

// A follower asks again after the first pause, and less often while nothing comes.
const firstLogPause, lastLogPause = 100 * time.Millisecond, 2 * time.Second

// errRolled stops a copy from the node, as parts of the log that were uploaded must come first.
var errRolled = errors.New("the node has rolled the file")

// A logCopy copies one log file. The log is its uploaded parts, oldest first, and then the file on the node. The
// cursor's mark is the one position in both, so the copy can change between them at any byte.
type logCopy struct {
	logs   *containerLogs
	out    *watchedWriter
	opts   LogOptions // Tail is cleared once it has chosen the start
	cursor nmweb.Cursor
	ahead  bool // see aggregated.Position

	copied  map[aggregated.Part]bool
	waiting []aggregated.Part // found, and not yet copied
	missed  error             // why rolled parts could not be read
	gap     error             // what was missed when the node's bytes were copied, as that cannot be made good
}

// A watchedWriter is the caller's writer.
type watchedWriter struct {
	io.Writer
	err error // a failure after which no other source can help
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.Writer.Write(p)
	return n, w.err
}

func newLogCopy(logs *containerLogs, w io.Writer, opts LogOptions) *logCopy {
	c := &logCopy{logs: logs, out: &watchedWriter{Writer: w}, opts: opts, copied: map[aggregated.Part]bool{}}
	logs.followed = opts.Follow
	c.cursor = nmweb.Cursor{Client: logs.app.client.web(), File: opts.File, Tail: opts.Tail}
	if logs.rolled {
		c.cursor.Opened = c.checkRolled
	}
	return c
}

func (c *logCopy) run(ctx context.Context) error {
	if c.await(c.logs.settled(ctx)) {
		return c.copyWaiting(ctx, false)
	}
	err := c.fromNode(ctx)
	if err == nil || c.out.err != nil {
		return cmp.Or(c.out.err, c.gap, c.missed)
	}
	// A node deletes a file only once it has copied it.
	parts, whyNot := c.logs.instead(ctx, err)
	if len(parts[c.opts.File]) > 0 {
		c.await(parts)
		return cmp.Or(c.copyWaiting(ctx, false), whyNot, c.gap)
	}
	if !errors.Is(err, nmweb.ErrAbsent) {
		return cmp.Or(whyNot, err)
	}
	names := slices.Collect(maps.Keys(parts))
	if c.logs.container.HTTPAddress != "" {
		onNode, _ := c.logs.onNode(ctx) // a failure is as good as none
		names = slices.AppendSeq(names, maps.Keys(onNode))
	}
	if len(names) > 0 && c.missed == nil {
		return noSuchLog(names)
	}
	return cmp.Or(whyNot, c.missed)
}

func (c *logCopy) fromNode(ctx context.Context) error {
	if err := c.logs.findNode(ctx); err != nil {
		return err
	}
	c.cursor.Container = c.logs.container
	if c.opts.Follow {
		return c.follow(ctx)
	}
	_, _, err := c.round(ctx)
	return err
}

// follow copies until a round that began after the container's end.
func (c *logCopy) follow(ctx context.Context) error {
	for wait, ended := firstLogPause, false; ; {
		select {
		case <-c.opts.Ended:
			ended = true
		default:
		}
		n, running, err := c.round(ctx)
		if mayPass := errors.Is(err, nmweb.ErrAbsent) || errors.Is(err, rpc.ErrUnavailable); ended || c.out.err != nil || err != nil && !mayPass {
			return err
		}
		if !running {
			if ended, err = c.logs.app.hasEnded(ctx, c.cursor.Container); err != nil {
				return err
			} else if ended {
				continue
			}
		}
		c.opts.Tail = c.cursor.Tail
		if wait = min(wait+wait/4, lastLogPause); n > 0 {
			wait = firstLogPause
		}
		select {
		case <-time.After(wait):
		case <-c.opts.Ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// round copies what is new, and returns how much of that the node had.
func (c *logCopy) round(ctx context.Context) (n int64, running bool, err error) {
	for {
		n, running, err = c.cursor.Copy(ctx, c.out)
		if err == nil || n > 0 {
			c.opts.Tail, c.ahead = 0, c.ahead || n > 0
		}
		if n > 0 && c.gap == nil && c.missed != nil {
			c.gap = fmt.Errorf("parts that the node has rolled may be missing or out of order: %w", c.missed)
		}
		if c.logs.rolled && errors.Is(err, nmweb.ErrAbsent) {
			err = cmp.Or(c.checkRolled(ctx), err)
		}
		if !errors.Is(err, errRolled) {
			return n, running, err
		}
		if err := c.copyWaiting(ctx, true); err != nil {
			return 0, false, err
		}
	}
}

// checkRolled fails with errRolled if there are new parts. If there are none after the node has opened its file,
// that file follows those that have been copied.
func (c *logCopy) checkRolled(ctx context.Context) error {
	var parts byName
	if parts, c.missed = c.logs.rolledAway(ctx); c.await(parts) {
		return errRolled
	}
	return nil
}

// await notes the parts that have not been copied, and reports whether there are any.
func (c *logCopy) await(parts byName) bool {
	c.waiting = slices.DeleteFunc(parts[c.opts.File], func(p aggregated.Part) bool { return c.copied[p] })
	return len(c.waiting) > 0
}

// copyWaiting copies the new parts. more tells that the node's file comes after them.
func (c *logCopy) copyWaiting(ctx context.Context, more bool) error {
	spans, end, err := c.logs.finder.Join(ctx, aggregated.Position{Mark: c.cursor.Mark, Ahead: c.ahead}, c.waiting, more)
	if err != nil {
		return err
	}
	tail := c.opts.Tail
	if tail > 0 && more {
		rest, err := c.logs.restOnNode(ctx, c.opts.File, end)
		if err != nil {
			return err
		}
		tail -= rest
	}
	if c.opts.Tail > 0 {
		aggregated.Last(spans, max(tail, 0))
	}
	if tail >= 0 { // otherwise the start lies in the node's file
		c.opts.Tail = 0
	}
	c.cursor.Tail = c.opts.Tail
	if err := c.logs.finder.Copy(ctx, c.out, spans); err != nil {
		c.out.err = cmp.Or(c.out.err, err) // there is no telling where to go on
		return c.out.err
	}
	for _, p := range c.waiting {
		c.copied[p] = true
	}
	c.cursor.Mark, c.ahead = end.Mark, end.Ahead
	return nil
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

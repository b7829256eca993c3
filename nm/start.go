package nm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/convert"
	"github.com/yarnam/yarnam/internal/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A Launch is a grant and what to run in it.
type Launch struct {
	Container records.Container
	Context   records.LaunchContext
}

// Start has the node run what in a granted container. It returns once the node has accepted that;
// fetching the files and launching the process follow, and a failure there is the container's
// exit. Starting a container again succeeds, and runs nothing.
//
// An error that matches [ErrNotStarted] proves that nothing ran. Any other leaves that unknown.
// Either way, release the container.
//
// The ApplicationMaster's own tokens, for the ResourceManager's scheduler and for the nodes, are
// left out of the launch context.
func (c *Client) Start(ctx context.Context, container records.Container, what records.LaunchContext) (*Handle, error) {
	r := c.StartAll(ctx, Launch{container, what})[0]
	return r.Value, r.Err
}

// StartAll is [Client.Start] for many containers at once. Each fails alone.
// The results are in the order of launches.
func (c *Client) StartAll(ctx context.Context, launches ...Launch) []Result[*Handle] {
	began := time.Now()
	results := make([]Result[*Handle], len(launches))
	jobs := make([]*job, len(launches))
	for i, l := range launches {
		h := c.Attach(l.Container.ID, l.Container.Node)
		c.unsure.add(h.id)
		jobs[i], results[i].Err = startJob(h, l)
		results[i].Value = h
	}
	for i, o := range c.run(ctx, jobs...) {
		if jobs[i] == nil {
			o.err = results[i].Err
		}
		h := results[i].Value
		results[i] = c.started(h, o)
		c.hook(rpc.LaunchInfo{Container: h.id, Node: h.node, Duration: time.Since(began), Err: results[i].Err})
	}
	return results
}

func startJob(h *Handle, l Launch) (*job, error) {
	if l.Container.Token.IsZero() {
		return nil, errors.New("the container has no token; for one that already runs, use Attach")
	}
	what, err := launchContext(l.Context)
	if err != nil {
		return nil, err
	}
	j := h.job(askStart)
	j.start = &pb.StartContainerRequest{ContainerLaunchContext: what, ContainerToken: convert.TokenToPB(l.Container.Token)}
	j.size = proto.Size(j.start)
	return j, nil
}

// launchContext is the only way by which a launch context reaches the wire.
func launchContext(what records.LaunchContext) (*pb.ContainerLaunchContext, error) {
	// With these a task could ask for, start and stop containers in the application's name.
	what.Tokens = slices.DeleteFunc(slices.Clone(what.Tokens), func(t records.Token) bool {
		return t.Kind == records.AMRMToken || t.Kind == records.NMToken
	})
	m, err := convert.LaunchContextToPB(what)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadLaunch, err)
	}
	return m, nil
}

func (c *Client) started(h *Handle, o outcome) Result[*Handle] {
	switch {
	case o.err == nil || errors.Is(o.err, ErrEnded):
		c.unsure.clear(h.id)
		h.services = o.services
		return Result[*Handle]{Value: h}
	case !o.unsure && c.unsure.removeLast(h.id):
		return Result[*Handle]{Err: h.fail("start", fmt.Errorf("%w: %w", ErrNotStarted, o.err))}
	default:
		return Result[*Handle]{Err: h.fail("start", fmt.Errorf("it may or may not be running: %w", o.err))}
	}
}

// A tally counts, by container, the starts that are under way or whose outcome stayed unknown.
// Only the latter, which are rare, take lasting room.
type tally struct {
	mu     sync.Mutex
	starts map[records.ContainerID]int
}

func (t *tally) add(id records.ContainerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.starts == nil {
		t.starts = map[records.ContainerID]int{}
	}
	t.starts[id]++
}

// removeLast takes away a start that had no effect, and reports whether it was the only one.
func (t *tally) removeLast(id records.ContainerID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.starts[id]
	if n > 1 {
		t.starts[id]--
	} else {
		delete(t.starts, id)
	}
	return n == 1
}

func (t *tally) clear(id records.ContainerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.starts, id)
}

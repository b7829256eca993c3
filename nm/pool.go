package nm

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// Bounds on one batch. A node holds a lock while it starts one.
const (
	maxBatch      = 256
	maxBatchBytes = 4 << 20
)

// A pool takes jobs to their nodes. Each node with work gets a worker, up to the limit. A worker
// sends one batch and moves on, so a job that waits to be tried again holds neither a worker nor a
// connection.
type pool struct {
	dialer  *rpc.Dialer
	limit   int
	ctx     context.Context // ends at close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	jobs    map[*job]struct{} // unfinished
	nodes   map[records.NodeID]*node
	waiting []*node   // have work, and no worker yet
	idle    list.List // of *node with a connection and no worker, the longest unused first
	conns   int
	workers int
}

// A node has work, a connection, or both.
type node struct {
	id     records.NodeID
	queue  []*job
	active bool // it is waiting, or has a worker
	conn   *rpc.Client
	idle   *list.Element
}

func newPool(d *rpc.Dialer, limit int) *pool {
	ctx, cancel := context.WithCancel(context.Background())
	return &pool{dialer: d, limit: limit, ctx: ctx, cancel: cancel, jobs: map[*job]struct{}{}, nodes: map[records.NodeID]*node{}}
}

// submit queues jobs. Each will get one outcome.
func (p *pool) submit(jobs []*job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range jobs {
		switch {
		case j.finished:
		case p.ctx.Err() != nil:
			p.drop(j, rpc.ErrClosed)
		default:
			p.jobs[j] = struct{}{}
			p.enqueue(j)
		}
	}
}

func (p *pool) enqueue(j *job) {
	n := p.nodes[j.node]
	if n == nil {
		n = &node{id: j.node}
		p.nodes[j.node] = n
	}
	n.queue = append(n.queue, j)
	if n.active {
		return
	}
	n.active = true
	p.waiting = append(p.waiting, n)
	if p.workers < p.limit {
		p.workers++
		p.running.Go(p.work)
	}
}

// abandon ends jobs at once. Those in flight may still take effect, but are not sent again.
func (p *pool) abandon(jobs []*job, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range jobs {
		p.drop(j, cause)
	}
}

// expire ends jobs, but lets a try in flight come to its outcome.
func (p *pool) expire(jobs []*job, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, j := range jobs {
		if j.expired = cause; !j.inFlight {
			p.drop(j, cause)
		}
	}
}

// drop ends a job that has not run its course.
func (p *pool) drop(j *job, cause error) {
	switch {
	case j.inFlight:
		p.finish(j, outcome{err: cause, unsure: true})
	case j.latest.err != nil:
		p.finish(j, outcome{err: fmt.Errorf("%w; last: %w", cause, j.latest.err), unsure: j.latest.unsure})
	default:
		p.finish(j, outcome{err: cause, unsure: j.latest.unsure})
	}
}

func (p *pool) finish(j *job, o outcome) {
	if !j.finished {
		j.finished = true
		delete(p.jobs, j)
		j.done <- o
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.cancel()
	for j := range p.jobs {
		p.drop(j, rpc.ErrClosed)
	}
	p.mu.Unlock()
	p.running.Wait()

	p.mu.Lock()
	nodes := p.nodes
	p.nodes = nil
	p.idle.Init()
	p.mu.Unlock()
	for _, n := range nodes {
		_ = n.conn.Close()
	}
}

func (p *pool) work() {
	for {
		n, batch, evicted := p.next()
		if n == nil {
			return
		}
		if evicted != nil {
			_ = evicted.Close()
		}
		if n.conn == nil {
			n.conn = p.dialer.Client(p.dialer.NodeManager(n.id))
		}
		sender{n.conn}.send(p.ctx, batch)
		p.settle(n, batch)
	}
}

// next gives a worker its next batch, and any connection that it must close to stay within the
// limit. If there is no batch, the worker is retired.
func (p *pool) next() (n *node, batch []*job, evicted *rpc.Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) > 0 {
		n, p.waiting = p.waiting[0], p.waiting[1:]
		if batch = n.take(); len(batch) > 0 {
			return n, batch, p.reserveConn(n)
		}
		n.active = false
		p.forgetIfUnused(n)
	}
	p.workers--
	return nil, nil, nil
}

func (p *pool) reserveConn(n *node) (evicted *rpc.Client) {
	switch {
	case n.conn != nil:
		p.idle.Remove(n.idle)
	case p.conns < p.limit:
		p.conns++
	default:
		// One is idle, as there are no more workers than connections, and this one has none.
		oldest, _ := p.idle.Remove(p.idle.Front()).(*node)
		evicted, oldest.conn = oldest.conn, nil
		p.forgetIfUnused(oldest)
	}
	return evicted
}

func (p *pool) forgetIfUnused(n *node) {
	if !n.active && n.conn == nil {
		delete(p.nodes, n.id)
	}
}

// take removes the oldest job from the queue, with those that can go in one call with it.
func (n *node) take() []*job {
	var batch, rest []*job
	ids, bytes := map[records.ContainerID]bool{}, 0
	for i, j := range n.queue {
		if len(batch) == maxBatch || len(batch) == 1 && batch[0].alone {
			rest = append(rest, n.queue[i:]...)
			break
		}
		switch {
		case j.finished:
		case len(batch) > 0 && (j.step != batch[0].step || j.alone || ids[j.id] || bytes+j.size > maxBatchBytes):
			rest = append(rest, j)
		default:
			j.inFlight, ids[j.id] = true, true
			batch, bytes = append(batch, j), bytes+j.size
		}
	}
	n.queue = rest
	return batch
}

// settle finishes each job of a batch that was sent, or has it queued again after a pause.
func (p *pool) settle(n *node, batch []*job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var later []*job
	pause := time.Hour
	for _, j := range batch {
		j.inFlight = false
		switch {
		case !j.again || j.finished:
			p.finish(j, j.latest)
		case j.expired != nil:
			p.drop(j, j.expired)
		default:
			later, pause = append(later, j), min(pause, j.pause())
		}
	}
	if later != nil {
		time.AfterFunc(pause, func() { p.submit(later) })
	}
	n.idle = p.idle.PushBack(n)
	if n.active = len(n.queue) > 0; n.active {
		p.waiting = append(p.waiting, n)
	}
}

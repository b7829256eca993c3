package pool

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// A worker has two calls under way. One carries its reports, and is answered at once with orders
// that tell only the epoch. The other waits for its next orders.

func reportMethod(pool string) call.Method[[]byte, []byte] {
	return call.Method[[]byte, []byte]("pool/" + pool + "/report")
}

func ordersMethod(pool string) call.Method[position, []byte] {
	return call.Method[position, []byte]("pool/" + pool + "/orders")
}

// A position names the last orders that a worker has.
type position struct {
	Epoch uint32
	Seq   int
}

// An offer holds the latest orders for a worker.
type offer struct {
	orders  core.Orders
	changed chan struct{} // closed, and replaced, when there are others or the worker is gone
}

func (o *offer) set(orders core.Orders) {
	close(o.changed)
	o.orders, o.changed = orders, make(chan struct{})
}

func (p *Pool) offerTo(id core.ID) *offer {
	if p.offers[id] == nil {
		p.offers[id] = &offer{changed: make(chan struct{})}
	}
	return p.offers[id]
}

func (p *Pool) dropOffer(id core.ID) {
	if o := p.offers[id]; o != nil {
		close(o.changed)
		delete(p.offers, id)
	}
}

func (p *Pool) serve(ctx context.Context) error {
	if err := reportMethod(p.spec.Name).Handle(ctx, p.m, p.takeReport); err != nil {
		return err
	}
	return ordersMethod(p.spec.Name).Handle(ctx, p.m, p.giveOrders)
}

// refusal has a worker exit. If the master has ended, package call sends it to the next attempt instead.
func (p *Pool) refusal() error {
	if err := p.err(); err != nil {
		return fmt.Errorf("%w: %w", call.ErrReplaced, err)
	}
	return fmt.Errorf("%w: pool %s has no such worker", call.ErrReplaced, p.spec.Name)
}

func (p *Pool) takeReport(_ context.Context, from call.Caller, data []byte) ([]byte, error) {
	report, err := core.DecodeReport(data)
	if err != nil {
		return nil, fmt.Errorf("the worker's report: %w", err)
	}
	id, known := p.workerID(from.Task)
	p.input(func() {
		known = known && p.ctx.Err() == nil && p.core.Report(time.Now(), id, strings.ToLower(from.Node.Host), nodeName(from.Node), report)
	})
	if !known {
		return nil, p.refusal()
	}
	return core.Orders{Epoch: p.core.Epoch()}.Encode(), nil
}

func (p *Pool) giveOrders(ctx context.Context, from call.Caller, after position) ([]byte, error) {
	if after.Epoch != p.core.Epoch() {
		return core.Orders{Epoch: p.core.Epoch()}.Encode(), nil
	}
	id, known := p.workerID(from.Task)
	for {
		var latest offer
		p.input(func() {
			if known = known && p.core.Fetched(id, after.Seq); known {
				latest = *p.offerTo(id)
			}
		})
		switch {
		case !known || p.ctx.Err() != nil:
			return nil, p.refusal()
		case latest.orders.Seq > after.Seq:
			return latest.orders.Encode(), nil
		}
		if err := p.await(ctx, latest.changed); err != nil && p.ctx.Err() == nil {
			return nil, err
		}
	}
}

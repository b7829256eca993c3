// Package hook lets tests step into the calls that the embedded
// ResourceManager and nodes serve.
package hook

import (
	"context"
	"slices"
	"sync"

	"github.com/yarnam/yarnam/records"
)

// Call describes one RPC. yarntest.Call has the same fields, and documents them.
type Call struct {
	Method     string
	After      bool
	User       string
	Attempt    records.AttemptID
	Node       records.NodeID
	Containers []records.ContainerID
	Granted    []records.ContainerID
	Completed  []records.ContainerID
	Err        error
}

// Func sees each call twice: before its effect and after. The error that it
// returns is the handler's.
type Func func(context.Context, Call) error

// Chain is a list of hooks. The zero value and nil are empty chains.
type Chain struct {
	mu    sync.Mutex
	hooks []*Func // replaced, never changed in place
}

// Add appends f and returns the function that removes it.
func (c *Chain) Add(f Func) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hooks = append(slices.Clip(c.hooks), &f)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hooks = slices.DeleteFunc(slices.Clone(c.hooks), func(h *Func) bool { return h == &f })
	}
}

// Around runs the hooks, then effect, then the hooks again, and stops at the
// first hook that fails. Effect may add to the call what it learns. The caller
// must hold no lock, because hooks may block and may inject faults.
func (c *Chain) Around(ctx context.Context, call Call, effect func(*Call) error) error {
	if err := c.run(ctx, call); err != nil {
		return err
	}
	err := effect(&call)
	call.After, call.Err = true, err
	if err := c.run(ctx, call); err != nil {
		return err
	}
	return err
}

func (c *Chain) run(ctx context.Context, call Call) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	hooks := c.hooks
	c.mu.Unlock()
	for _, h := range hooks {
		if err := (*h)(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

package nm

import "sync"

// A courier runs the caller's callbacks, one at a time and in order, so that none of them holds up a
// node. It has a goroutine only while it has work.
type courier struct {
	mu    sync.Mutex
	queue []func()
	busy  chan struct{} // closed as the goroutine ends; nil without one
}

func (c *courier) post(callback func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, callback)
	if c.busy == nil {
		c.busy = make(chan struct{})
		go c.deliver()
	}
}

func (c *courier) deliver() {
	for callback := c.next(); callback != nil; callback = c.next() {
		callback()
	}
}

// next returns nil once the goroutine is to end.
func (c *courier) next() (callback func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		close(c.busy)
		c.queue, c.busy = nil, nil
		return nil
	}
	callback, c.queue[0], c.queue = c.queue[0], nil, c.queue[1:]
	return callback
}

// wait returns once all that was posted has run.
func (c *courier) wait() {
	c.mu.Lock()
	busy := c.busy
	c.mu.Unlock()
	if busy != nil {
		<-busy
	}
}

package conformance

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
)

// faults refuses some operations, and loses the replies of others.
type faults struct {
	oneIn int

	mu            sync.Mutex
	random        *rand.Rand
	refused, lost int
}

func newFaults(oneIn int) *faults { return &faults{oneIn: oneIn, random: rand.New(rand.NewPCG(1, 2))} }

func (f *faults) hook(_ context.Context, op storetest.Op, do func() error) error {
	odds := 2 * f.oneIn
	if op.Kind == storetest.Write { // of which a large commit has many
		odds *= 10
	}
	f.mu.Lock()
	draw := f.random.IntN(odds)
	switch draw {
	case 0:
		f.refused++
	case 1:
		f.lost++
	}
	f.mu.Unlock()
	switch draw {
	case 0:
		return errors.New("slow down")
	case 1:
		_ = do()
		return errors.New("reply lost")
	}
	return do()
}

func (f *faults) wantBothKinds(p *place) {
	p.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refused == 0 || f.lost == 0 {
		p.Fatalf("%d operations were refused, and %d replies lost: want some of each", f.refused, f.lost)
	}
}

// A pause holds every write once it has been armed, as if its process had been stopped just before.
type pause struct {
	armed         atomic.Bool
	reached       chan struct{}
	reach, resume func()
	resumed       chan struct{}
}

func newPause(p *place) *pause {
	h := &pause{reached: make(chan struct{}), resumed: make(chan struct{})}
	h.reach = sync.OnceFunc(func() { close(h.reached) })
	h.resume = sync.OnceFunc(func() { close(h.resumed) })
	p.Cleanup(h.resume)
	return h
}

func (h *pause) hook(_ context.Context, op storetest.Op, do func() error) error {
	if (op.Kind == storetest.Create || op.Kind == storetest.Write) && h.armed.Load() {
		h.reach()
		<-h.resumed
	}
	return do()
}

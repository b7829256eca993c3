package changelog

import (
	"context"
	"errors"
	"math"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/effort"
)

// roomFor returns the space that writing the history needs at most: an old segment and a new one.
func roomFor(t *testing.T) (most int) {
	p := inMemory(t).create()
	watch := func(_ context.Context, _ storetest.Op, do func() error) error {
		defer func() { most = max(most, p.disk.Used()) }()
		return do()
	}
	check(t, write(p, 1, nil, 0, 1).err)
	check(t, write(p, 2, watch, 1, len(history())).err)
	return most
}

// relieve gives a disk of the given size more room in steps, most of them too small for a segment.
// The last is enough for two. It returns the timer of the first.
func relieve(p *place, size, room int) (first *time.Timer) {
	for step := 4; step > 0; step-- {
		first = time.AfterFunc(10*time.Millisecond<<step, func() { p.disk.Resize(min(2*room, size+step*step*room/8)) })
	}
	return first
}

// The disk fills at each byte of a writer's life: in Open, a commit or a compaction.
func TestDiskFullAtEveryByte(t *testing.T) {
	room := roomFor(t)
	for size := 0; size < room; size += effort.Pick(7, 1) {
		synctest.Test(t, func(t *testing.T) {
			p := inMemory(t).create()
			check(t, write(p, 1, nil, 0, 1).err)
			p.disk.Resize(size)
			freed := relieve(p, size, room)
			if r := write(p, 2, nil, 1, len(history())); r.err != nil || freed.Stop() {
				t.Fatalf("on %d bytes of %d: %d commits, and then %v", size, room, r.acked, r.err)
			}
			if files := p.disk.Files(); len(files) != 1 {
				t.Fatalf("on %d bytes, %d segments are left", size, len(files))
			}
			p.disk.Resize(math.MaxInt)
			wantState(t, p.open(3, nil).State(), stateAfter(history()))
		})
	}
}

// The disk stays full through two attempts, and the third finds every commit.
func TestDiskFullForLongerThanTheLimit(t *testing.T) {
	room := roomFor(t)
	for size := 0; size < room; size += 29 {
		synctest.Test(t, func(t *testing.T) {
			p := inMemory(t).create()
			check(t, write(p, 1, nil, 0, 1).err)
			p.disk.Resize(size)
			r := write(p, 2, nil, 1, len(history()))
			if !errors.Is(r.err, ErrUnavailable) || !errors.Is(r.err, syscall.ENOSPC) {
				t.Fatalf("on %d bytes: %v", size, r.err)
			}
			r = write(p, 3, nil, r.acked, len(history()))
			if files := p.disk.Files(); len(files) != 1 {
				t.Fatalf("on %d bytes, %d segments are left after %v", size, len(files), r.err)
			}
			p.disk.Resize(math.MaxInt)
			wantPrefix(t, p.open(4, nil).State(), r.acked)
		})
	}
}

// A writer that has crashed, or one of an earlier release, can leave segments that take all the space.
func TestOpenRemovesLeftovers(t *testing.T) {
	data, ends := sample(t)
	for name, files := range map[string]map[string][]byte{
		"torn ones":     {"segment-1-1": data, "segment-1-2": data[:ends[0]-1], "segment-1-3": data[:ends[0]-1], "segment-1-4": nil},
		"replaced ones": {"segment-1-1": data[:ends[1]], "segment-1-2": data[:ends[2]], "segment-1-3": data},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := inMemory(t)
			for file, content := range files {
				p.disk.SetFile(sampleEpoch+"/"+file, content)
			}
			p.disk.Resize(p.disk.Used())
			l, err := p.tryOpen(2, nil)
			if err != nil {
				t.Fatalf("with %s: %v", name, err)
			}
			check(t, l.Close())
			wantState(t, p.open(3, nil).State(), stateAfter(history()))
		})
	}
}

// Each operation fails once while the disk is full, also those that delete and seize.
func TestFaultsOnAFullDisk(t *testing.T) {
	room := roomFor(t)
	for step := range 60 {
		synctest.Test(t, func(t *testing.T) {
			p, steps := inMemory(t).create(), 0
			check(t, write(p, 1, nil, 0, 1).err)
			p.disk.Resize(p.disk.Used() + 100)
			relieve(p, p.disk.Used()+100, room)
			check(t, write(p, 2, func(_ context.Context, _ storetest.Op, do func() error) error {
				if steps++; steps == step {
					return errInjected
				}
				return do()
			}, 1, len(history())).err)
			if files := p.disk.Files(); len(files) != 1 {
				t.Fatalf("after a failure at step %d, %d segments are left", step, len(files))
			}
			p.disk.Resize(math.MaxInt)
			wantState(t, p.open(3, nil).State(), stateAfter(history()))
		})
	}
}

package nm_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
)

func TestEachStopOfABatchHasItsOwnResult(t *testing.T) {
	withNode(t, func(t *testing.T, r *rig, n *node) {
		running, dropped, unknown := r.start(n, 1), r.start(n, 2), r.Attach(n.grant(3, "").ID, n.id)
		n.set(func() { n.states[2] = purged })
		n.loseReply("stopContainers", func() {})
		for range 2 {
			release := r.occupy(n)
			var stops [3]results[records.Exit]
			for i, h := range []*nm.Handle{running, dropped, unknown} {
				h.StopAsync(0, stops[i].expect())
			}
			release()
			if a, b := stops[0].all(t)[0], stops[1].all(t)[0]; a.Reason != records.ExitStopped || b.Reason != records.ExitUnknown {
				t.Errorf("got %v and %v", a, b)
			}
			stops[2].all(t, nm.ErrUnknownContainer)
			n.set(func() { n.states[1] = purged })
		}
		_, err := dropped.Status(t.Context())
		wantError(t, err, nm.ErrEnded)
	})
}

func TestGrace(t *testing.T) {
	const grace = 10 * time.Minute // longer than the client's outage limit
	exitIn := func(n *node, d time.Duration) {
		time.AfterFunc(d, func() { n.set(func() { n.states[1] = pb.ContainerState_C_COMPLETE }) })
	}
	for name, tc := range map[string]struct {
		prepare        func(*node)
		takes          time.Duration
		signals, stops int
	}{
		"ignored":       {func(*node) {}, grace, 1, 1},
		"used":          {func(n *node) { exitIn(n, time.Minute) }, time.Minute, 1, 0},
		"already ended": {func(n *node) { n.states[1] = pb.ContainerState_C_COMPLETE }, 0, 0, 0},
		"reply lost":    {func(n *node) { n.loseReply("signalToContainer", func() {}) }, grace, 1, 1},
		"not launched": {func(n *node) {
			n.once("getContainerStatuses", func(_ context.Context, handle func() (proto.Message, error)) (proto.Message, error) {
				reply, err := handle()
				reply.(*pb.GetContainerStatusesResponse).Status[0].ContainerSubState = pb.ContainerSubState_CSS_SCHEDULED.Enum()
				return reply, err
			})
		}, 0, 0, 1},
	} {
		withNode(t, func(t *testing.T, r *rig, n *node) {
			h, began := r.start(n, 1), time.Now()
			tc.prepare(n)
			_, err := h.StopGracefully(t.Context(), grace)
			wantError(t, err)
			calls, _ := n.seen()
			count := func(method string) int {
				return len(slices.DeleteFunc(slices.Clone(calls), func(called string) bool { return called != method }))
			}
			took, signals, stops := time.Since(began).Truncate(time.Second), count("signalToContainer"), count("stopContainers")
			if took != tc.takes || signals != tc.signals || stops != tc.stops {
				t.Errorf("%s: %d signals and %d stops in %v; want %d and %d in %v", name, signals, stops, took, tc.signals, tc.stops, tc.takes)
			}
		})
	}
}

func TestStopGivesUpOnAContainerThatWillNotEnd(t *testing.T) {
	withNode(t, func(t *testing.T, r *rig, n *node) {
		h := r.start(n, 1)
		n.once("stopContainers", func(context.Context, func() (proto.Message, error)) (proto.Message, error) {
			return &pb.StopContainersResponse{SucceededRequests: []*pb.ContainerId{convert.ContainerIDToPB(h.ID())}}, nil
		})
		if _, err := h.Stop(t.Context()); !strings.Contains(fmt.Sprint(err), "still runs") {
			t.Errorf("got %v", err)
		}
	})
}

func TestStopKnowsTheExitThatTheNodeDroppedBetweenPolls(t *testing.T) {
	for subState, want := range map[pb.ContainerSubState]records.ExitReason{
		pb.ContainerSubState_CSS_RUNNING:    records.ExitStopped,
		pb.ContainerSubState_CSS_COMPLETING: records.ExitFailed,
	} {
		withNode(t, func(t *testing.T, r *rig, n *node) {
			h := r.start(n, 1)
			n.once("getContainerStatuses", func(context.Context, func() (proto.Message, error)) (proto.Message, error) {
				n.set(func() { n.states[1] = purged })
				return &pb.GetContainerStatusesResponse{Status: []*pb.ContainerStatus{{
					ContainerId: convert.ContainerIDToPB(h.ID()), State: pb.ContainerState_C_RUNNING.Enum(),
					ContainerSubState: &subState, ExitStatus: new(int32(3)),
				}}}, nil
			})
			if exit, err := h.Stop(t.Context()); exit.Reason != want || err != nil {
				t.Errorf("%v: got %v, %v; want %v", subState, exit, err, want)
			}
		})
	}
}

// A real node that is told to stop a container which it is still recovering leaves the process running.
func TestStopWaitsForARestartedNodeToTakeTheProcessOver(t *testing.T) {
	const down = time.Minute
	for name, tc := range map[string]struct{ grace, recovery, earliest, latest time.Duration }{
		"at once":            {0, 3 * time.Second, 3 * time.Second, 4 * time.Second},
		"a grace that ended": {time.Second, 3 * time.Second, 3 * time.Second, 4 * time.Second},
		"a grace that lasts": {down + 20*time.Second, 3 * time.Second, 20 * time.Second, 21 * time.Second},
		"never launched":     {0, time.Hour, 8 * time.Second, 11 * time.Second},
	} {
		withNode(t, func(t *testing.T, r *rig, n *node) {
			h := r.start(n, 1)
			time.Sleep(time.Hour) // by when its connection has closed
			back := time.Now().Add(down)
			var status intercept
			status = func(_ context.Context, handle func() (proto.Message, error)) (proto.Message, error) {
				n.once("getContainerStatuses", status)
				reply, err := handle()
				if time.Since(back) < tc.recovery {
					reply.(*pb.GetContainerStatusesResponse).Status[0].ContainerSubState = pb.ContainerSubState_CSS_SCHEDULED.Enum()
				}
				return reply, err
			}
			n.once("getContainerStatuses", status)
			n.set(func() { n.down = true })
			time.AfterFunc(down, func() { n.set(func() { n.down = false }) })
			exit, err := h.StopGracefully(t.Context(), tc.grace)
			if after := time.Since(back); exit.Reason != records.ExitStopped || err != nil || after < tc.earliest || after > tc.latest {
				t.Errorf("%s: %v, %v, %v after the node was back; want %v to %v", name, exit, err, after, tc.earliest, tc.latest)
			}
		})
	}
}

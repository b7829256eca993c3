package amrm_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

func TestASuccessorGoesOnWithTheAttempt(t *testing.T) {
	for name, restartRM := range map[string]bool{"as it was": false, "after a restart of the RM": true} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nil, amrm.Options{}, func(t *testing.T, r *rig) {
				staying, leaving := r.running(t), r.running(t)
				r.MustAsk(t, required("absent"), 3)
				time.Sleep(5 * time.Second)
				handover, err := r.HandOver()
				scenario.Must(t, err)
				if beats, v := r.beatsIn(time.Minute), r.env.View(t, r.app.ID); beats > 0 || v.Pending > 0 {
					t.Errorf("after the handover there are %d heartbeats, and %d containers asked for", beats, v.Pending)
				}
				scenario.Must(t, r.Close())
				if restartRM {
					r.cluster.StopRM()
					r.cluster.StartRM()
					time.Sleep(time.Minute)
				}

				next := scenario.Drive(t, r.dialer, amrm.Options{Handover: handover})
				next.Expect(amrm.Expected{ID: staying.ID, Node: staying.Node}, amrm.Expected{ID: leaving.ID, Node: leaving.Node})
				if reg := next.Registration(); reg.Queue != r.Registration().Queue || !restartRM && len(reg.Survivors) != 2 {
					t.Errorf("the registration is %+v", reg)
				}
				scenario.Must(t, r.cluster.KillContainer(leaving.ID))
				if exit := next.AwaitExit(t, leaving.ID); exit.Reason != records.ExitSignaled {
					t.Errorf("the exit is %v", exit)
				}
				next.Grant(t, scenario.Small(), 1)
				if rest := scenario.Rest[amrm.Completed](t, next); len(rest) > 0 {
					t.Errorf("these have ended too: %v", rest)
				}
			})
		})
	}
}

func TestGrantsThatCrossAHandoverAreGivenBack(t *testing.T) {
	withRig(t, nil, amrm.Options{}, func(t *testing.T, r *rig) {
		synctest.Wait()
		var calls atomic.Int64
		r.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method == "allocate" && call.After && calls.Add(1) == 1 {
				time.Sleep(5 * time.Second) // in which the containers are allocated
			}
			return nil
		})
		r.MustAsk(t, scenario.Small(), 2)
		time.Sleep(3 * time.Second)
		_, err := r.HandOver()
		scenario.Must(t, err)
		time.Sleep(5 * time.Second)
		if v := r.env.View(t, r.app.ID); v.Granted != 2 || len(v.Containers) > 0 {
			t.Errorf("of %d grants, %d are still held", v.Granted, len(v.Containers))
		}
	})
}

func TestAnEndThatWasNotAcknowledgedGoesToTheSuccessor(t *testing.T) {
	withRig(t, nil, amrm.Options{ManualAck: true}, func(t *testing.T, r *rig) {
		c := r.running(t)
		synctest.Wait()
		kill := sync.OnceFunc(func() {
			_ = r.cluster.KillContainer(c.ID) // the exit tells
			time.Sleep(5 * time.Second)
		})
		r.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method == "allocate" {
				kill()
			}
			return nil
		})
		handover, err := r.HandOver() // whose last reply brings the end
		scenario.Must(t, err)
		r.AwaitExit(t, c.ID)
		scenario.Must(t, r.Close())

		if exit := scenario.Drive(t, r.dialer, amrm.Options{Handover: handover}).AwaitExit(t, c.ID); exit.Reason != records.ExitSignaled {
			t.Errorf("the exit is %v", exit)
		}
		if _, err := amrm.Register(t.Context(), r.dialer, amrm.Options{Handover: handover[1:]}); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("with a damaged handover: %v", err)
		}
	})
}

package pool

import (
	"context"
	"errors"
	"testing"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

func TestAnEndingWorkerIgnoresACancelOfATryThatHasReturned(t *testing.T) {
	s := &session{core: core.NewWorker(1), running: map[core.Ref]*run{}, endEpoch: func() {}}
	s.runners = map[string]runner{"f": func(ctx context.Context, _ []byte) ([]byte, error) {
		<-ctx.Done()
		return nil, nil
	}}
	s.ctx, s.end = context.WithCancelCause(t.Context())
	ref := core.Ref{Set: 1, Try: 1}
	s.update(func() { s.apply(core.Orders{Epoch: 1, Seq: 1, Run: []core.Try{{Ref: ref, Func: "f"}}}) })
	s.end(errors.New("SIGTERM"))
	s.slots.Wait()
	s.update(func() { s.apply(core.Orders{Epoch: 1, Seq: 2, Cancel: []core.Ref{ref}}) })
	if r := s.core.Report(); len(r.Ended) > 0 {
		t.Errorf("work that was cut short is reported: %+v", r.Ended)
	}
}

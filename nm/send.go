package nm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A sender makes the calls to one node, and tells each job what came of them.
type sender struct {
	conn *rpc.Client
}

// send makes one attempt at a batch of jobs, which are all at the same step.
func (s sender) send(ctx context.Context, batch []*job) {
	for _, j := range batch {
		j.attempts++
		j.again = false
	}
	switch batch[0].step {
	case askStart:
		s.start(ctx, batch)
	case askStop:
		s.stop(ctx, batch)
	case askBeforeTerm, awaitExit, awaitRecovery, awaitEnd, askStatus, awaitLaunch:
		s.status(ctx, batch)
	case askTerm, askOther:
		s.other(ctx, batch[0])
	}
}

// A failure is a call that failed as a whole.
type failure struct {
	err        error
	transient  bool // another attempt may do better
	unanswered bool // the node may have acted on it
	tooLarge   bool // to be sent at all
}

// do makes one attempt at a call, and returns nil if it succeeded.
func (s sender) do(ctx context.Context, call rpc.Call) *failure {
	call.Once = true
	outcome, err := s.conn.Do(ctx, call)
	if err == nil {
		return nil
	}
	return &failure{
		err:        explain(err),
		transient:  errors.Is(err, rpc.ErrUnavailable),
		unanswered: outcome.Unanswered,
		tooLarge:   errors.Is(err, rpc.ErrTooLarge) && outcome.Tries == 0,
	}
}

func (f *failure) applyTo(batch ...*job) {
	for _, j := range batch {
		if f.transient {
			j.interrupted(f.err, f.unanswered)
		} else {
			j.answer(f.err)
		}
		j.latest.maybeApplied = j.latest.maybeApplied || f.unanswered
	}
}

// answers holds a batch's reply by container, with nil for success.
type answers map[records.ContainerID]error

var errLeftOut = errors.New("the node's reply leaves the container out")

func answersOf(succeeded []*pb.ContainerId, failed []*pb.ContainerExceptionMap) answers {
	a := make(answers, len(succeeded)+len(failed))
	for _, entry := range failed {
		a[convert.ContainerIDFromPB(entry.GetContainerId())] = entryError(entry)
	}
	for _, id := range succeeded {
		a[convert.ContainerIDFromPB(id)] = nil
	}
	return a
}

func (a answers) of(id records.ContainerID) error {
	if err, listed := a[id]; listed {
		return err
	}
	return errLeftOut
}

func (a answers) applyTo(batch ...*job) {
	for _, j := range batch {
		err := a.of(j.id)
		j.latest.maybeApplied = j.latest.maybeApplied || errors.Is(err, errLeftOut)
		j.answer(err)
	}
}

func idsOf(batch []*job) []*pb.ContainerId {
	return convert.All(batch, func(j *job) *pb.ContainerId { return convert.ContainerIDToPB(j.id) })
}

func (s sender) start(ctx context.Context, batch []*job) {
	req := &pb.StartContainersRequest{StartContainerRequest: convert.All(batch, func(j *job) *pb.StartContainerRequest { return j.start.request() })}
	var resp pb.StartContainersResponse
	if f := s.do(ctx, rpc.Call{Method: "startContainers", Request: req, Response: &resp}); f != nil {
		s.startFailed(ctx, batch, f)
		return
	}
	var services map[string]records.Secret // the handles keep it, and most nodes have none
	for _, entry := range resp.GetServicesMetaData() {
		if services == nil {
			services = map[string]records.Secret{}
		}
		services[entry.GetKey()] = entry.GetValue()
	}
	for _, j := range batch {
		j.latest.services = services
	}
	answersOf(resp.GetSucceededRequests(), resp.GetFailedRequests()).applyTo(batch...)
}

func (s sender) startFailed(ctx context.Context, batch []*job, f *failure) {
	_, refused := errors.AsType[*rpc.RemoteError](f.err)
	switch {
	case f.tooLarge && len(batch) == 1:
		batch[0].answer(fmt.Errorf("%w: %w", ErrBadLaunch, f.err))
	case f.tooLarge:
		for _, j := range batch {
			j.alone = true
			j.retry(f.err)
		}
	case refused && !f.transient && !f.unanswered:
		s.splitRefusedBatch(ctx, batch, f)
	default:
		f.applyTo(batch...)
	}
}

// splitRefusedBatch handles a node's refusal of a whole batch of starts. One bad entry causes that, and
// the entries before it have started. So it asks the node which containers it has, and has the others
// sent again one by one.
func (s sender) splitRefusedBatch(ctx context.Context, batch []*job, refusal *failure) {
	_, known, f := s.statuses(ctx, batch)
	if f != nil && deniesLogin(refusal.err) && deniesLogin(f.err) {
		refusal.applyTo(batch...) // The node has seen none of them.
		return
	}
	for _, j := range batch {
		err := known.of(j.id)
		if err == nil || errors.Is(err, ErrEnded) {
			j.answer(nil)
			continue
		}
		j.latest.maybeApplied = j.latest.maybeApplied || !errors.Is(err, ErrUnknownContainer)
		if len(batch) == 1 {
			refusal.applyTo(j)
		} else {
			j.alone = true
			j.retry(refusal.err)
		}
	}
}

func deniesLogin(err error) bool {
	return errors.Is(err, rpc.ErrInvalidToken) || errors.Is(err, rpc.ErrAccessDenied)
}

func (s sender) stop(ctx context.Context, batch []*job) {
	req, resp := &pb.StopContainersRequest{ContainerId: idsOf(batch)}, &pb.StopContainersResponse{}
	if f := s.do(ctx, rpc.Call{Method: "stopContainers", Request: req, Response: resp}); f != nil {
		f.applyTo(batch...)
		return
	}
	answersOf(resp.GetSucceededRequests(), resp.GetFailedRequests()).applyTo(batch...)
}

func (s sender) status(ctx context.Context, batch []*job) {
	statuses, a, f := s.statuses(ctx, batch)
	if f != nil {
		f.applyTo(batch...)
		return
	}
	for _, j := range batch {
		j.latest.status = cmp.Or(statuses[j.id], j.latest.status)
	}
	a.applyTo(batch...)
}

func (s sender) statuses(ctx context.Context, batch []*job) (map[records.ContainerID]*pb.ContainerStatus, answers, *failure) {
	req, resp := &pb.GetContainerStatusesRequest{ContainerId: idsOf(batch)}, &pb.GetContainerStatusesResponse{}
	if f := s.do(ctx, rpc.Call{Method: "getContainerStatuses", Request: req, Response: resp}); f != nil {
		return nil, nil, f
	}
	statuses := make(map[records.ContainerID]*pb.ContainerStatus, len(batch))
	for _, status := range resp.GetStatus() {
		statuses[convert.ContainerIDFromPB(status.GetContainerId())] = status
	}
	return statuses, answersOf(convert.All(resp.GetStatus(), (*pb.ContainerStatus).GetContainerId), resp.GetFailedRequests()), nil
}

// A batchReply reports failures by container, rather than by failing the call.
type batchReply interface {
	GetFailedRequests() []*pb.ContainerExceptionMap
}

func (s sender) other(ctx context.Context, j *job) {
	if f := s.do(ctx, *j.call); f != nil {
		f.applyTo(j)
		return
	}
	var err error
	if reply, ok := j.call.Response.(batchReply); ok && len(reply.GetFailedRequests()) > 0 {
		err = entryError(reply.GetFailedRequests()[0])
	}
	j.answer(err)
}

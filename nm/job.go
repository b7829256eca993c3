package nm

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/nm/internal/timerqueue"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A step is what a job will next send. Jobs at the same step share a batch.
type step uint8

const (
	askStart      step = iota
	askBeforeTerm      // begins a graceful stop: asks for the status once, and then askTerm
	askTerm            // sends SIGTERM, and then awaitExit
	awaitExit          // asks for the status until it is complete, or the grace is over: then askStop
	awaitRecovery      // asks a node that was down for the status, until it has taken the process over: then askStop
	askStop            // and then awaitEnd
	awaitEnd           // asks for the status until it is complete
	askStatus          // once
	awaitLaunch        // asks for the status until the process has been launched
	askOther           // a call of the job's own
)

// A job is one request about one container, through all its attempts. A burst queues many, so it is small.
type job struct {
	*Handle
	done func(outcome) // is called once, with the pool's lock held

	// A worker owns these while the job is in flight, and otherwise the pool's lock guards them.
	start      *queuedStart // for askStart
	call       *rpc.Call    // for askOther and askTerm
	graceEnds  time.Time    // zero unless the step is askBeforeTerm, askTerm or awaitExit
	lastDown   time.Time    // when an attempt last found the node down
	latest     outcome
	attempts   int // at this step
	step       step
	alone      bool // it must not share a batch
	again      bool // latest is not final
	repeatable bool // for askOther: its call does no harm if it takes effect twice

	// The pool's lock guards these.
	inFlight bool
	finished bool
	expired  bool // there will be no further attempt
	expiry   *timerqueue.Entry
}

// size returns about how many bytes the job adds to a batch, if that is worth counting.
func (j *job) size() int {
	if j.start == nil {
		return 0
	}
	return j.start.size
}

// An outcome is the result of a job so far.
type outcome struct {
	err          error
	status       *pb.ContainerStatus       // the last that was seen
	services     map[string]records.Secret // from a start
	maybeApplied bool                      // some send may have taken effect unseen
}

func (h *Handle) job(s step) *job { return &job{Handle: h, step: s} }

// retry has the job tried again. Should time run out first, reason is its error.
func (j *job) retry(reason error) { j.latest.err, j.again = reason, true }

// advance moves the job to another step, and has it sent again.
func (j *job) advance(to step, reason error) {
	j.step, j.attempts, j.alone = to, 0, false
	j.retry(reason)
}

// rejoinTime allows for a restarted node to register. It serves calls before that, but does not know
// its ResourceManager yet, and so refuses every grant as one from a previous ResourceManager.
const rejoinTime = 30 * time.Second

// answer records the node's answer for the job's container, which is nil for success.
func (j *job) answer(err error) {
	switch {
	case j.inGrace():
		j.answerInGrace(err)
	case j.step == awaitRecovery:
		j.answerInRecovery(err)
	case errors.Is(err, errNotYet), errors.Is(err, ErrPreviousRM) && time.Since(j.lastDown) < rejoinTime:
		j.retry(err)
	case errors.Is(err, errAlreadyDone):
		j.latest.err = nil
	case err == nil && j.step == askStop:
		j.advance(awaitEnd, errors.New("the node accepted the stop, but has not reported the end"))
	case err == nil && j.step == awaitEnd && j.latest.status.GetState() != pb.ContainerState_C_COMPLETE:
		j.retry(errors.New("the node accepted the stop, but the container still runs"))
	case errors.Is(err, ErrEnded) && j.step == awaitEnd && j.latest.status != nil:
		j.latest.status, j.latest.err = endAfterStop(j.latest.status), nil
	case err == nil && j.step == awaitLaunch && convert.StatusFromPB(j.latest.status).AwaitsLaunch:
		j.retry(errors.New("the node has not launched the process yet"))
	default:
		j.latest.err = err
	}
}

// endAfterStop returns the final status of a container that the node dropped between two polls.
// last is from after the node accepted the stop, which decides the exit unless the container was
// already winding up with one of its own.
func endAfterStop(last *pb.ContainerStatus) *pb.ContainerStatus {
	const stoppedByMaster int32 = -105
	end := proto.CloneOf(last)
	end.State = pb.ContainerState_C_COMPLETE.Enum()
	if last.GetContainerSubState() != pb.ContainerSubState_CSS_COMPLETING {
		end.ExitStatus = new(stoppedByMaster)
	}
	return end
}

// interrupted records a transient failure. If unanswered, the node may have acted on the request.
func (j *job) interrupted(err error, unanswered bool) {
	_, nodeIsUp := errors.AsType[*rpc.RemoteError](err)
	if !nodeIsUp && !unanswered {
		j.lastDown = time.Now()
	}
	switch {
	case j.step == askOther && unanswered && !j.repeatable:
		j.latest.err = fmt.Errorf("the outcome is unknown, and repeating the request could do it twice: %w", err)
		return
	case j.step == askTerm && unanswered: // a second signal might interrupt the process's clean-up
		j.beginGrace()
		return
	case j.step == askStart && j.latest.maybeApplied && !unanswered && !nodeIsUp:
		// A node that went down after the start may come back with no memory of it, and would
		// then run the container a second time. Only ask what it knows.
		j.step = askStatus
	case j.step == askStop && !nodeIsUp && !unanswered:
		j.step = awaitRecovery
	}
	j.retry(err)
}

// pause is the wait before the next attempt.
func (j *job) pause() time.Duration {
	longest := 2 * time.Second
	if j.step == awaitExit || j.step == awaitEnd || j.step == awaitLaunch || j.step == awaitRecovery && j.latest.status != nil {
		longest = pollInterval
	}
	if j.inGrace() {
		longest = min(longest, time.Until(j.graceEnds))
	}
	return retry.Backoff{First: firstPause, Longest: longest}.Pause(j.attempts)
}

const firstPause = 10 * time.Millisecond

// pollInterval is short, as a node drops an ended container's status about a heartbeat later.
const pollInterval = 100 * time.Millisecond

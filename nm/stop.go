package nm

import (
	"context"
	"errors"
	"time"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// Stop ends the container and waits until it is complete. The node sends SIGTERM and, by default
// 250 ms later, SIGKILL. The exit's reason is [records.ExitStopped] unless the container had ended
// before, and [records.ExitUnknown] if the node had also dropped its status. Stop may be repeated.
func (h *Handle) Stop(ctx context.Context) (records.Exit, error) { return h.StopGracefully(ctx, 0) }

// StopGracefully sends SIGTERM, gives the container up to grace to end, and then does as [Handle.Stop].
// One that ends in time has its own exit, as from [Handle.Wait]. One that has not been launched yet
// gets no grace. If package launch built the launch context, the container lasts until all of its
// processes have ended; otherwise the node kills the rest as soon as the first has.
func (h *Handle) StopGracefully(ctx context.Context, grace time.Duration) (records.Exit, error) {
	if exit := h.exit.Load(); exit != nil {
		return *exit, nil
	}
	return h.exitFrom(h.client.run(ctx, h.stopJob(grace)), "stop")
}

// StopAsync is [Handle.StopGracefully] with a callback, or [Handle.Stop] if grace is zero. The package
// overview has the rules.
func (h *Handle) StopAsync(grace time.Duration, done func(records.Exit, error)) (cancel func()) {
	done = orIgnore(done)
	if exit := h.exit.Load(); exit != nil {
		return h.client.answerAsync(func() { done(*exit, nil) })
	}
	return h.client.runAsync(h.stopJob(grace), func(o outcome) { done(h.exitFrom(o, "stop")) })
}

func (h *Handle) stopJob(grace time.Duration) *job {
	if grace <= 0 {
		return h.job(askStop)
	}
	j := h.job(askBeforeTerm)
	j.graceEnds = time.Now().Add(grace)
	return j
}

func (j *job) inGrace() bool { return !j.graceEnds.IsZero() }

// answerInGrace is answer for the steps that come before the stop itself. Whatever keeps the
// process from its grace leads to that stop, which gives the exit or meets the same error.
func (j *job) answerInGrace(err error) {
	switch {
	case errors.Is(err, errNotYet):
		j.retry(err)
	case err == nil && j.step == askBeforeTerm && j.mayBeRecovering():
		j.retry(errRecovering)
	case err != nil, j.step == askBeforeTerm && convert.StatusFromPB(j.latest.status).AwaitsLaunch:
		j.endGrace()
	case j.latest.status.GetState() == pb.ContainerState_C_COMPLETE:
		j.latest.err = nil
	case j.step == askBeforeTerm:
		j.advance(askTerm, errors.New("the process has not been sent SIGTERM"))
		j.call, j.alone = new(signalCall(j.id, pb.SignalContainerCommand_GRACEFUL_SHUTDOWN)), true
	case j.step == askTerm:
		j.beginGrace()
	default:
		j.retry(errInGrace)
	}
}

var errInGrace = errors.New("the process was sent SIGTERM, and still runs")

func (j *job) beginGrace() { j.advance(awaitExit, errInGrace) }

func (j *job) endGrace() {
	j.graceEnds = time.Time{}
	if j.beginStop(); j.wasJustDown() {
		j.step = awaitRecovery
	}
}

func (j *job) beginStop() {
	j.advance(askStop, errors.New("the node has not been asked to stop it"))
	j.latest.status = nil // only a status from after the stop tells of its end
}

// recoveryTime allows for a restarted node to take its containers' processes over. Until it has, it shows them as
// awaiting launch, and a stop ends the container but leaves its process running for good.
const recoveryTime = 10 * time.Second

var errRecovering = errors.New("the node has restarted, and has not taken the process over yet")

func (j *job) wasJustDown() bool { return time.Since(j.lastDown) < recoveryTime }

func (j *job) mayBeRecovering() bool {
	return j.wasJustDown() && convert.StatusFromPB(j.latest.status).AwaitsLaunch
}

// answerInRecovery is answer for awaitRecovery. After an error the stop gives the exit, or meets the same.
func (j *job) answerInRecovery(err error) {
	switch {
	case errors.Is(err, errNotYet):
		j.retry(err)
	case err == nil && j.mayBeRecovering():
		j.retry(errRecovering)
	default:
		j.beginStop()
	}
}

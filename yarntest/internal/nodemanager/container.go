package nodemanager

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest/internal/localize"
)

const (
	exitUnset            = -1000 // also what a failed localization leaves
	exitKilledByAM       = -105
	exitKilledByRM       = -106
	exitApplicationEnded = -107
	exitNotLaunched      = -1
	exitPanic            = 2   // as in a Go process
	exitNoShell          = 127 // a failure of the task, as no other node here could run it either
	exitKilled           = 128 + int(syscall.SIGKILL)
	exitTerminated       = 128 + int(syscall.SIGTERM)
)

// maxDiagnostics is yarn.nodemanager.container-diagnostics-maximum-size.
const maxDiagnostics = 10000

// A state is a stage of a container's life. All but the last are RUNNING to a client.
type state int

const (
	scheduled      state = iota // about to be launched, for the first time or again
	running                     // in this state and the next two, there is a launch
	reinitializing              // fetching the files of the next program
	awaitingKill                // ending, to be launched again
	killing
	done
)

func (s state) String() string {
	return [...]string{"SCHEDULED", "RUNNING", "REINITIALIZING", "REINITIALIZING_AWAITING_KILL", "KILLING", "DONE"}[s]
}

func (s state) subState() *pb.ContainerSubState {
	switch s {
	case scheduled, awaitingKill:
		return pb.ContainerSubState_CSS_SCHEDULED.Enum()
	case done:
		return pb.ContainerSubState_CSS_DONE.Enum()
	default:
		return pb.ContainerSubState_CSS_RUNNING.Enum()
	}
}

// A container is guarded by its node's lock, which its methods expect to be held unless they say
// otherwise.
type container struct {
	node   *Node
	owner  localize.Owner // never changes
	id     records.ContainerID
	ctx    context.Context // ends when the container is not to be launched again
	cancel context.CancelFunc

	grant      *pb.ContainerTokenIdentifier // replaced by an update
	program    *program
	previous   *program // to roll back to, until an upgrade is committed
	launch     *Launch
	relaunches []time.Time
	fetching   bool // its files are really fetched, into a working directory

	state       state
	exitCode    int
	diagnostics string

	increased bool // and the RM has yet to hear of it
	reported  bool // the RM has heard that it is complete
	removable bool // the RM has no more need of it
}

func (c *container) resource() records.Resource { return convert.ResourceFromPB(c.grant.GetResource()) }

func (c *container) opportunistic() bool {
	return c.grant.GetExecutionType() == pb.ExecutionType_OPPORTUNISTIC
}

func (c *container) status() *pb.ContainerStatus {
	state := pb.ContainerState_C_RUNNING
	if c.state == done {
		state = pb.ContainerState_C_COMPLETE
	}
	return &pb.ContainerStatus{
		ContainerId:       c.grant.GetContainerId(),
		State:             &state,
		ContainerSubState: c.state.subState(),
		Diagnostics:       new(c.diagnostics),
		ExitStatus:        new(int32(c.exitCode)),
		Capability:        c.grant.GetResource(),
		ExecutionType:     new(c.grant.GetExecutionType()),
	}
}

func (c *container) recoveryStatus() *pb.NMContainerStatus {
	status := c.status()
	return &pb.NMContainerStatus{
		ContainerId:         status.ContainerId,
		ContainerState:      status.State,
		Resource:            status.Capability,
		Diagnostics:         status.Diagnostics,
		ContainerExitStatus: status.ExitStatus,
		ExecutionType:       status.ExecutionType,
		Priority:            c.grant.Priority,
		CreationTime:        c.grant.CreationTime,
		NodeLabelExpression: c.grant.NodeLabelExpression,
		Version:             c.grant.Version,
		AllocationRequestId: c.grant.AllocationRequestId,
		AllocationTags:      c.grant.AllocationTags,
	}
}

// note adds to the diagnostics. Like a Java string, they cannot hold bytes that are not UTF-8.
func (c *container) note(text string) {
	c.diagnostics += time.Now().Format("[2006-01-02 15:04:05.000]") + text
	c.diagnostics = strings.ToValidUTF8(c.diagnostics[max(0, len(c.diagnostics)-maxDiagnostics):], "\uFFFD")
}

// stop ends the container with TERM and then KILL. The code counts unless the process catches TERM
// and exits by itself.
func (c *container) stop(code int, reason string) {
	if c.state >= killing {
		return
	}
	c.state, c.exitCode = killing, code
	c.note(reason + "\n")
	c.cancel()
	if c.launch != nil {
		c.launch.end(exitTerminated)
	} else {
		c.note("Container is killed before being launched.\n")
	}
}

// kill ends the container with KILL, as if from outside.
func (c *container) kill() {
	if c.launch != nil {
		c.launch.end(exitKilled)
	}
	if c.state < killing {
		c.state, c.exitCode = killing, exitKilled
		c.note("Killed by external signal\n")
		c.cancel()
	}
}

func (c *container) signal(command pb.SignalContainerCommand) {
	if c.launch == nil {
		return
	}
	c.note(fmt.Sprintf("Sent signal %v for container %v, result=success\n", command, c.id))
	switch command {
	case pb.SignalContainerCommand_OUTPUT_THREAD_DUMP:
		c.launch.deliver(syscall.SIGQUIT)
	case pb.SignalContainerCommand_GRACEFUL_SHUTDOWN:
		if !c.launch.deliver(syscall.SIGTERM) {
			c.launch.end(exitTerminated)
		}
	case pb.SignalContainerCommand_FORCEFUL_SHUTDOWN:
		c.launch.end(exitKilled)
	}
}

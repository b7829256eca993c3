package rm

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// A State is an application's stage of life.
type State int

// The states of an application.
const (
	Submitted State = iota // being stored and checked: YARN's NEW, NEW_SAVING and SUBMITTED
	Accepted               // waiting for an AM to start and register, in any attempt
	Running
	Finished // the AM has given its verdict, which may be failure
	Failed   // rejected, or out of attempts
	Killed
)

// Ended reports whether the state is one that the application never leaves.
func (s State) Ended() bool { return s >= Finished }

// String returns the name that YARN shows, such as RUNNING.
func (s State) String() string {
	if s < Submitted || s > Killed {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"}[s]
}

// A Report is the ResourceManager's account of an application at one moment. A
// user who may not view the application gets few of the details.
type Report struct {
	ID                      records.ApplicationID
	Name, Type, User, Queue string
	Priority                int
	Tags                    []string
	Unmanaged               bool

	State       State
	FinalStatus records.FinalStatus // set once State has ended
	Diagnostics string              // why it waits or ended, or what the AM said in finishing
	Progress    float64             // from 0 to 1, as the AM tells it
	Attempt     int                 // the current one, from 1; 0 before the first

	// Host and Port are what the AM registered with.
	Host string
	Port int
	// TrackingURL leads through the ResourceManager's proxy to the AM's page, or
	// to the ResourceManager's own. OriginalTrackingURL is the one that the AM gave.
	TrackingURL, OriginalTrackingURL string

	// Containers and Used are what the application holds, its AM included.
	Containers int
	Used       records.Resource

	// Times that have not come are zero. LaunchTime is that of the first AM.
	SubmitTime, LaunchTime, FinishTime time.Time

	// Result is that of [Application.Result]. Only [Application.Supervise] sets it.
	Result []byte
}

// ErrFailed is matched by the error of an application that ended without success.
var ErrFailed = errors.New("the application did not succeed")

// Err returns nil if the application has succeeded. If it has ended otherwise,
// the error matches [ErrFailed] and has the diagnostics, with a remedy where the
// AM could not start.
func (r Report) Err() error {
	switch {
	case r.State == Finished && r.FinalStatus == records.FinalSucceeded:
		return nil
	case !r.State.Ended():
		return fmt.Errorf("%s has not ended: it is %v", r.ID, r.State)
	}
	text := fmt.Sprintf("%s ended as %v", r.ID, r.FinalStatus)
	if r.Diagnostics != "" {
		text += ": " + r.Diagnostics
	}
	if remedy := remedyFor(r.Diagnostics); r.State == Failed && remedy != "" {
		text += "\n" + remedy
	}
	return failure(text)
}

type failure string

func (f failure) Error() string { return string(f) }
func (failure) Unwrap() error   { return ErrFailed }

func reportFromPB(m *pb.ApplicationReport) Report {
	usage := m.GetAppResource_Usage()
	r := Report{
		ID:                  convert.ApplicationIDFromPB(m.GetApplicationId()),
		Name:                m.GetName(),
		Type:                m.GetApplicationType(),
		User:                m.GetUser(),
		Queue:               m.GetQueue(),
		Priority:            convert.PriorityFromPB(m.GetPriority()),
		Tags:                m.GetApplicationTags(),
		Unmanaged:           m.GetUnmanagedApplication(),
		State:               stateFromPB(m.GetYarnApplicationState()),
		Diagnostics:         known(strings.TrimSpace(convert.Diagnostics(m.GetDiagnostics()))),
		Progress:            float64(m.GetProgress()),
		Attempt:             max(int(m.GetCurrentApplicationAttemptId().GetAttemptId()), 0),
		Host:                known(m.GetHost()),
		Port:                max(int(m.GetRpcPort()), 0),
		TrackingURL:         known(m.GetTrackingUrl()),
		OriginalTrackingURL: known(m.GetOriginalTrackingUrl()),
		SubmitTime:          timeFromPB(m.GetStartTime()),
		LaunchTime:          timeFromPB(m.GetLaunchTime()),
		FinishTime:          timeFromPB(m.GetFinishTime()),
	}
	if r.State.Ended() {
		r.FinalStatus = convert.FinalStatusFromPB(m.GetFinalApplicationStatus())
	} else if usage.GetNumUsedContainers() > 0 { // -1 stands for unknown
		r.Containers, r.Used = int(usage.GetNumUsedContainers()), convert.ResourceFromPB(usage.GetUsedResources())
	}
	return r
}

func stateFromPB(s pb.YarnApplicationState) State {
	switch s {
	case pb.YarnApplicationState_ACCEPTED:
		return Accepted
	case pb.YarnApplicationState_RUNNING:
		return Running
	case pb.YarnApplicationState_FINISHED:
		return Finished
	case pb.YarnApplicationState_FAILED:
		return Failed
	case pb.YarnApplicationState_KILLED:
		return Killed
	default:
		return Submitted
	}
}

func known(text string) string {
	if text == "N/A" {
		return ""
	}
	return text
}

func timeFromPB(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

package rm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// ErrRejected is matched by the error for an application that the
// ResourceManager would not accept, as for a queue that does not exist. If an
// ACL is the reason, the error also matches [rpc.ErrAccessDenied].
var ErrRejected = errors.New("rejected")

const (
	// maxSends bounds how often an application is sent to ResourceManagers that
	// then turn out to have forgotten it.
	maxSends = 10
	// withdrawTimeout bounds the undoing of a submission that failed.
	withdrawTimeout = 15 * time.Second
	listedQueues    = 20 // in an error
)

// Submit stages an application and submits it, and returns once the scheduler
// has accepted it. The AM starts later, when there is room for it. ctx governs
// only this call.
//
// A mistake in spec, a program that cannot run on Linux ([ErrNotRunnable]) and
// an AM larger than the cluster allows ([rpc.ErrInvalidResource]) are refused
// before anything is uploaded. After any error, Submit has killed what it may
// have started and removed the application's directory, or else the error says what
// is left. What has reached the user's cache stays there, for the next submission.
// Risks that it cannot be sure of are warnings in the dialer's log.
func (c *Client) Submit(ctx context.Context, spec Spec) (*Application, error) {
	app, err := c.submit(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("rm: submit: %w", err)
	}
	c.dialer.Logger().Info("application accepted", zap.Stringer("application", app.id))
	return app, nil
}

func (c *Client) submit(ctx context.Context, spec Spec) (*Application, error) {
	p, err := c.preflight(ctx, spec)
	if err != nil {
		return nil, err
	}
	s, err := c.stage(ctx, p, func() (records.ApplicationID, string, error) {
		id, err := c.newID(ctx, p.Spec)
		return id, id.String(), err
	})
	if err != nil {
		return nil, err
	}
	app := c.Attach(s.id)
	request, err := app.prepare(p.Spec, s)
	if err == nil {
		err = p.resumed.handOver(ctx, s)
	}
	if err != nil {
		return nil, errors.Join(err, app.withdraw(ctx, p, false))
	}
	var tidying sync.WaitGroup // beside the submission, so that the AM's start does not wait for it
	defer tidying.Wait()
	tidying.Go(func() { c.tidy(ctx, s.cache, p.limits) })
	if p.Keep > 0 {
		tidying.Go(func() { c.cleanBeside(ctx, s.place.root) })
	}
	if err := app.send(ctx, request); err != nil {
		return nil, errors.Join(err, app.withdraw(ctx, p, !errors.Is(err, ErrRejected)))
	}
	return app, nil
}

func (c *Client) newID(ctx context.Context, spec Spec) (records.ApplicationID, error) {
	var response pb.GetNewApplicationResponse
	if err := c.call(ctx, "getNewApplication", &pb.GetNewApplicationRequest{}, &response); err != nil {
		return records.ApplicationID{}, err
	}
	limit := convert.ResourceFromPB(response.GetMaximumCapability())
	if !spec.Unmanaged && !limit.IsZero() && !spec.resource().Fits(limit) {
		return records.ApplicationID{}, fmt.Errorf("%w: the AM needs %v, and the cluster's maximum is %v",
			rpc.ErrInvalidResource, spec.resource(), limit)
	}
	return convert.ApplicationIDFromPB(response.GetApplicationId()), nil
}

// prepare takes over what is staged, and returns the request that submits it.
func (a *Application) prepare(spec Spec, s *staged) (*pb.SubmitApplicationRequest, error) {
	a.place = s.place
	a.secret, _ = rpc.ParseAppSecret(string(s.secret.Password)) // a new one is sound
	env, err := a.client.amEnv(spec, s)
	if err != nil {
		return nil, err
	}
	if spec.Unmanaged {
		a.unmanaged = &unmanaged{env: env, tokens: s.tokens}
	}
	submission := submissionOf(a.id, spec)
	submission.CancelTokensWhenComplete = new(!spec.KeepTokens && !slices.ContainsFunc(s.tokens, a.client.holds))
	submission.AmContainerSpec, err = convert.LaunchContextToPB(launchContext(spec, s, env))
	return &pb.SubmitApplicationRequest{ApplicationSubmissionContext: submission}, err
}

// holds reports whether a token is one of the submitter's own, which the application only borrows.
func (c *Client) holds(token records.Token) bool {
	own, ok := c.dialer.Credentials().Token(token.Kind, token.Service)
	return ok && bytes.Equal(own.Identifier, token.Identifier)
}

// send submits the application and waits for the scheduler's verdict. Sending
// twice is harmless, and needed if the ResourceManager dies before it has stored
// the application.
func (a *Application) send(ctx context.Context, request *pb.SubmitApplicationRequest) (err error) {
	for range maxSends {
		err = a.client.call(ctx, "submitApplication", request, &pb.SubmitApplicationResponse{})
		remote, refused := errors.AsType[*rpc.RemoteError](err)
		switch {
		case refused && strings.Contains(remote.Message, "is already present"): // a repeat overtook the first call
		case refused && !errors.Is(err, rpc.ErrUnavailable) && ctx.Err() == nil:
			return fmt.Errorf("%s %w: %w", a.id, ErrRejected, err)
		case err != nil:
			return err
		}
		if err = a.awaitAccepted(ctx); !errors.Is(err, rpc.ErrApplicationNotFound) {
			return err
		}
	}
	return fmt.Errorf("sent %d times: %w", maxSends, err)
}

// queueDenies matches the diagnostics with which a scheduler enforces a queue's ACL, after the call has succeeded.
var queueDenies = regexp.MustCompile(`does not have permission to submit|cannot submit applications to queue`)

func (a *Application) awaitAccepted(ctx context.Context) error {
	wire, err := a.await(ctx, func(r *pb.ApplicationReport) bool { return stateFromPB(r.GetYarnApplicationState()) != Submitted })
	if err != nil {
		return err
	}
	// One that failed after it had an attempt was accepted, and merely quick.
	if r := reportFromPB(wire); r.State == Failed && r.Attempt == 0 {
		if queueDenies.MatchString(r.Diagnostics) {
			return fmt.Errorf("%s %w: %w: %s", a.id, ErrRejected, rpc.ErrAccessDenied, r.Diagnostics)
		}
		return fmt.Errorf("%s %w: %s%s", a.id, ErrRejected, r.Diagnostics, a.client.queueHint(ctx, r.Diagnostics))
	}
	return nil
}

// queueHint names the open queues, if the diagnostics blame a queue.
func (c *Client) queueHint(ctx context.Context, diagnostics string) string {
	if !strings.Contains(diagnostics, "queue") {
		return ""
	}
	queues, _ := c.Queues(ctx) // the error at hand matters more
	var open []string
	for _, q := range queues {
		if q.Open {
			open = append(open, q.Path)
		}
	}
	if len(open) == 0 {
		return ""
	}
	if len(open) > listedQueues {
		open = append(open[:listedQueues], "...")
	}
	return " (open queues: " + strings.Join(open, ", ") + ")"
}

// withdraw undoes a submission that failed, even if ctx has ended.
func (a *Application) withdraw(ctx context.Context, p *plan, mayRun bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	if mayRun {
		if err := a.Kill(ctx); err != nil && !errors.Is(err, rpc.ErrApplicationNotFound) {
			return fmt.Errorf("%s may be running, with its files in %s: %w", a.id, a.place.dir, err)
		}
	}
	return errors.Join(p.resumed.takeBack(ctx, a.id), a.client.remove(ctx, a.place))
}

// submissionOf converts all of spec but the AM's launch.
func submissionOf(id records.ApplicationID, spec Spec) *pb.ApplicationSubmissionContext {
	s := &pb.ApplicationSubmissionContext{
		ApplicationId:                           convert.ApplicationIDToPB(id),
		ApplicationName:                         new(cmp.Or(spec.Name, filepath.Base(cmp.Or(spec.Program, os.Args[0])))),
		ApplicationType:                         new(cmp.Or(spec.Type, "yarnam")),
		ApplicationTags:                         lowerCase(spec.Tags),
		Queue:                                   unlessEmpty(spec.Queue),
		NodeLabelExpression:                     convert.LabelToPB(spec.Label),
		UnmanagedAm:                             new(spec.Unmanaged),
		Resource:                                convert.ResourceToPB(spec.resource()),
		MaxAppAttempts:                          new(int32(spec.MaxAttempts)),
		KeepContainersAcrossApplicationAttempts: new(!spec.NoKeepContainers),
		LogAggregationContext:                   logAggregationToPB(spec.LogAggregation),
	}
	if spec.Priority != 0 {
		s.Priority = convert.PriorityToPB(spec.Priority)
	}
	if window := cmp.Or(spec.FailureWindow, defaultFailureWindow); window > 0 {
		s.AttemptFailuresValidityInterval = new(max(window.Milliseconds(), 1))
	}
	if spec.Lifetime > 0 {
		s.ApplicationTimeouts = []*pb.ApplicationTimeoutMap{{
			ApplicationTimeoutType: pb.ApplicationTimeoutType_APP_TIMEOUT_LIFETIME.Enum(),
			Timeout:                new(int64((spec.Lifetime-1)/time.Second) + 1),
		}}
	}
	return s
}

func logAggregationToPB(l LogAggregation) *pb.LogAggregationContext {
	if l == (LogAggregation{}) {
		return nil
	}
	return &pb.LogAggregationContext{
		IncludePattern:                 unlessEmpty(l.Include),
		ExcludePattern:                 unlessEmpty(l.Exclude),
		RolledLogsIncludePattern:       unlessEmpty(l.RolledInclude),
		RolledLogsExcludePattern:       unlessEmpty(l.RolledExclude),
		LogAggregationPolicyClassName:  unlessEmpty(l.Policy),
		LogAggregationPolicyParameters: unlessEmpty(l.PolicyParameters),
	}
}

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

package amrm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/amrm/internal/liveness"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// run is the goroutine that owns the conversation.
func (c *Client) run() {
	defer c.disconnect()
	err := fatal(c.converse())
	if c.ctx.Err() == nil {
		c.log.Info("the client has ended", zap.Error(err))
	}
	c.end(err, !errors.Is(err, ErrFinished))
}

// converse heartbeats until it is time to finish, and returns why it stopped.
func (c *Client) converse() error {
	timer := time.NewTimer(time.Hour) // reset before each use
	defer timer.Stop()
	for silent := false; ; {
		c.mu.Lock()
		finish := c.finish
		c.due, c.unanswered = c.table.Due(), time.Time{}
		wait := time.Until(c.due)
		c.mu.Unlock()
		switch {
		case finish != nil:
			return c.unregister(finish)
		case silent:
			wait = time.Hour
		case wait <= 0:
			var err error
			if silent, err = c.heartbeat(); err != nil {
				return err
			} else if silent {
				close(c.handedOver)
			}
			continue
		}
		timer.Reset(wait)
		select {
		case <-timer.C:
		case <-c.changed:
		case <-c.ctx.Done():
			return errClosed
		}
	}
}

// heartbeat makes one allocate call, and reports whether that was the last before a handover.
// It returns only an error that ends the client.
func (c *Client) heartbeat() (last bool, _ error) {
	var call asks.Call
	var progress float32
	var url string
	err := c.apply(func(now time.Time) (err error) {
		progress, url, c.unanswered = c.progress, c.trackingURL, now
		withdrawn := c.withdrawAsks()
		call, err = c.table.Next(now)
		last = withdrawn && c.table.SaidAll()
		return err
	})
	if err != nil {
		return false, err
	}
	request, reply := callToPB(call), &convert.AllocateReply{Names: c.names}
	request.Progress = &progress
	if url != "" {
		request.TrackingUrl = &url
	}
	began := time.Now()
	_, err = c.call(c.ctx, "allocate", request, reply)
	c.dialer.Hooks().Heartbeat(rpc.HeartbeatInfo{
		Released: len(request.GetRelease()), Granted: len(reply.Granted), Completed: len(reply.Completed),
		Duration: time.Since(began), Err: err,
	})
	switch {
	case errors.Is(err, rpc.ErrNotRegistered), isCommand(reply, pb.AMCommand_AM_RESYNC):
		return false, c.resync()
	case err != nil:
		return false, c.refuse(err)
	case isCommand(reply, pb.AMCommand_AM_SHUTDOWN):
		return false, fmt.Errorf("%w: it has ordered a shutdown", ErrShutdown)
	}
	c.accept(reply, len(request.GetSchedulingRequests()) > 0)
	return last && len(reply.Granted) == 0, nil // those have to be given back
}

// call calls the scheduler, and repeats a call that fails inside the RM, as one may
// while an attempt ends or while it steps down. Only a failure that lasts is held
// against the call. If repeated, an earlier attempt may have taken effect.
func (c *Client) call(ctx context.Context, method string, request, reply proto.Message) (repeated bool, err error) {
	const attempts = 6
	for attempt := range (retry.Backoff{First: 100 * time.Millisecond, Longest: 2 * time.Second}).Attempts(ctx) {
		var outcome rpc.Outcome
		outcome, err = c.scheduler.Do(ctx, rpc.Call{Method: method, Request: request, Response: reply})
		if repeated = outcome.Unanswered || attempt > 1; !transient(err) || attempt == attempts {
			break
		}
	}
	return repeated, err
}

func isCommand(reply *convert.AllocateReply, command pb.AMCommand) bool {
	return reply.AMCommand != nil && reply.GetAMCommand() == command
}

func (c *Client) accept(m *convert.AllocateReply, constrained bool) {
	c.storeNodeTokens(m.GetNmTokens())
	if token := convert.TokenFromPB(m.GetAmRmToken()); !token.IsZero() {
		token.Kind = records.AMRMToken
		c.dialer.Credentials().AddToken(token)
	}
	reply := replyFromPB(m)
	c.do(func(now time.Time) {
		c.table.Accept(now, reply)
		c.collector.update(m.GetCollectorInfo())
		if constrained && !c.versionChecked {
			c.versionChecked = true
			c.running.Go(c.checkVersion)
		}
	})
}

// refuse has the table find the part of a call that the RM objects to. It
// returns err if there is none.
func (c *Client) refuse(err error) error {
	cause := refusal(err)
	if cause == nil {
		return err
	}
	c.log.Info("the ResourceManager refused a heartbeat", zap.Error(err))
	return c.apply(func(now time.Time) error {
		if !c.table.Refuse(now, cause) {
			return err
		}
		return nil
	})
}

func (c *Client) resync() error {
	c.log.Info("the ResourceManager has restarted; registering again")
	reply, err := c.register(c.ctx)
	if err != nil {
		return err
	}
	reg := registrationFromPB(reply, c.dialer.Config())
	c.do(func(now time.Time) { c.table.Resync(now, reg) })
	return nil
}

// keepTime is the goroutine that times asks out and has nodes asked, also while a heartbeat is stuck.
func (c *Client) keepTime() {
	for {
		var alarm <-chan time.Time
		var queries []liveness.Query
		c.do(func(now time.Time) {
			c.table.Tick(now)
			queries = c.table.Queries(now)
			if c.alarm = c.table.Alarm(); !c.alarm.IsZero() {
				alarm = time.After(c.alarm.Sub(now))
			}
		})
		c.askNodes(queries)
		select {
		case <-alarm:
		case <-c.rearm:
		case <-c.done:
			return
		}
	}
}

package main

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/apptest"
	"github.com/yarnam/yarnam/master/call"
)

func TestTheMasterHearsTheTotalOfAnInputThatEndedWhileItStarted(t *testing.T) {
	stdin, lines := io.Pipe()
	c := newClient(stdin)
	apptest.Run(t, app.Spec{Client: c.run, NoPage: true}, func(ctx context.Context, m *master.Master) error {
		_, err := io.WriteString(lines, "a\nb\nc\n")
		if err := errors.Join(err, lines.Close()); err != nil {
			return err
		}
		for req := (request{}); !req.Ended; req, _ = c.input.offer(0) {
			time.Sleep(time.Millisecond)
		}
		first := make(chan request, 1)
		err = errors.Join(
			ping.Handle(ctx, m, func(context.Context, call.Caller, call.None) (call.None, error) { return call.None{}, nil }),
			exchange.Handle(ctx, m, func(_ context.Context, _ call.Caller, req request) (reply, error) {
				select {
				case first <- req:
				default:
				}
				return reply{}, nil
			}))
		if err != nil {
			return err
		}
		req, err := receive(ctx, first)
		if req.Total != 3 {
			t.Errorf("the first request has a total of %d, want 3", req.Total)
		}
		return err
	})
}

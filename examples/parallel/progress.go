package main

import (
	"fmt"
	"io"
	"time"
)

// A progress prints a line now and then: each second at first, and more seldom as the job goes on.
type progress struct {
	out          io.Writer
	began, shown time.Time // began is when the first worker was ready
	before, done int       // at began, which after a resume is not 0, and in the last line
}

func (p *progress) update(now time.Time, req request, rep reply) {
	if p.began.IsZero() && rep.Workers > 0 {
		p.began, p.shown, p.before, p.done = now, now, rep.Done, rep.Done
	}
	elapsed := now.Sub(p.began)
	if p.began.IsZero() || rep.Done <= p.done || now.Sub(p.shown) < min(time.Second+elapsed/20, time.Minute) {
		return
	}
	p.shown, p.done = now, rep.Done
	rate := float64(rep.Done-p.before) / elapsed.Seconds()
	if !req.Ended {
		fmt.Fprintf(p.out, "%d done, %.1f a second, %d workers\n", rep.Done, rate, rep.Workers)
		return
	}
	left := time.Duration(float64(req.Total-rep.Done) / rate * float64(time.Second))
	fmt.Fprintf(p.out, "%d of %d done, %.1f a second, %v left, %d workers\n", rep.Done, req.Total, rate, left.Round(time.Second), rep.Workers)
}

func (p *progress) finish(req request) {
	fmt.Fprintf(p.out, "%d of %d done, %d failed\n", req.Printed, req.Total, req.Failed)
}

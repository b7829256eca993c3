package rm

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHangUpHurriesThePollsForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := &Application{hangUps: &hangUps{}}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		polls := make(chan struct{}, 10_000)
		go func() {
			_ = app.poll(ctx, func() (bool, error) {
				polls <- struct{}{}
				return false, nil
			})
		}()
		during := func(do func()) int {
			synctest.Wait()
			before := len(polls)
			do()
			synctest.Wait()
			return len(polls) - before
		}
		time.Sleep(time.Minute)
		if n := during(func() { app.hangUps.note(); time.Sleep(20 * time.Millisecond) }); n < 3 {
			t.Errorf("%d polls right after a hang-up", n)
		}
		if n := during(func() {
			for range 6000 {
				app.hangUps.note()
				time.Sleep(10 * time.Millisecond)
			}
		}); n > 180 {
			t.Errorf("%d polls in a minute of hang-ups", n)
		}
	})
}

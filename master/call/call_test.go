package call_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

const echo = call.Method[string, string]("layer/echo")

func repeat(_ context.Context, _ call.Caller, text string) (string, error) { return text, nil }

func TestTheHandlerLearnsWhoCalls(t *testing.T) {
	inWorld(t, func(w *world) {
		const who = call.Method[call.None, call.Caller]("who")
		m := w.master()
		w.must(who.Handle(w.ctx, m, func(_ context.Context, from call.Caller, _ call.None) (call.Caller, error) { return from, nil }))
		if from, err := who.Call(w.ctx, w.client, call.None{}); err != nil || from != (call.Caller{}) {
			w.Errorf("a client is %+v: %v", from, err)
		}
		for _, name := range []string{"plain", "a/b %2F é"} {
			w.start(m, name)
			try := w.try()
			from, err := who.Call(w.ctx, try.client, call.None{})
			if err != nil || from != (call.Caller{Task: name, Try: 1, Container: try.ID, Node: try.Node}) {
				w.Errorf("task %q in %v is %+v: %v", name, try.ID, from, err)
			}
		}
	})
}

func TestAReplacedTryIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		var calls atomic.Int64
		w.must(echo.Handle(w.ctx, m, func(context.Context, call.Caller, string) (string, error) { calls.Add(1); return "", nil }))
		want := func(when string, try try, want error) {
			before := calls.Load()
			if _, err := echo.Call(w.ctx, try.client, ""); !errors.Is(err, want) || (calls.Load() > before) != (want == nil) {
				w.Errorf("%s: the handler ran %d times, and the call returned %v, want %v", when, calls.Load()-before, err, want)
			}
		}
		task, first := w.start(m, "a"), w.try()
		want("while it runs", first, nil)
		w.must(w.cluster.Preempt(first.ID))
		for event := range m.Events(w.ctx) {
			if changed, ok := event.(master.TaskChanged); ok && changed.Status.State == master.Pending {
				break
			}
		}
		want("between tries", first, call.ErrReplaced)
		second := w.try()
		want("beside its successor", first, call.ErrReplaced)
		want("the successor", second, nil)
		w.must(task.Stop(w.ctx))
		want("once the task has ended", second, call.ErrReplaced)
		w.must(task.Forget(w.ctx))
		want("once it is forgotten", second, call.ErrReplaced)
		w.start(m, "a")
		want("a new task of that name", w.try(), nil)
		want("the old task's try of the same number", first, call.ErrReplaced)
	})
}

func TestACallOutlastsItsMaster(t *testing.T) {
	for name, end := range map[string]func(*world) error{
		"killed":    func(w *world) error { return w.cluster.KillMaster(w.app.ID()) },
		"restarted": func(w *world) error { w.tell(w.restart); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				m, held := w.master(), make(chan struct{})
				w.must(echo.Handle(w.ctx, m, func(ctx context.Context, _ call.Caller, _ string) (string, error) {
					held <- struct{}{}
					<-ctx.Done()
					return "", ctx.Err()
				}))
				w.start(m, "a")
				var callers sync.WaitGroup
				defer callers.Wait()
				for want, client := range map[string]*call.Client{"": w.client, "a": w.try().client} {
					callers.Go(func() {
						if got, err := echo.Call(w.ctx, client, ""); got != want || err != nil {
							w.Errorf("the next attempt took %q for %q: %v", want, got, err)
						}
					})
					<-held
				}
				w.must(end(w))

				// The next attempt is slow to start its server, and then to add this handler.
				m = w.master()
				time.Sleep(2 * time.Minute)
				_, err := m.Server(w.ctx)
				w.must(err)
				time.Sleep(2 * time.Minute)
				w.must(echo.Handle(w.ctx, m, func(_ context.Context, from call.Caller, _ string) (string, error) { return from.Task, nil }))
				for _, warning := range []string{"still waits for a master", "no handler for POST /layer/echo"} {
					if !strings.Contains(w.logged(), warning) {
						w.Errorf("no warning %q in:\n%s", warning, w.logged())
					}
				}
			})
		})
	}
}

func TestAHandlerMayFinishTheApplication(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		w.cluster.Intercept(func(_ context.Context, c yarntest.Call) error {
			if c.Method == "finishApplicationMaster" && !c.After {
				time.Sleep(5 * time.Second) // longer than the grace for replies
			}
			return nil
		})
		w.must(echo.Handle(w.ctx, m, func(ctx context.Context, _ call.Caller, text string) (string, error) {
			return "done", m.Finish(ctx, records.FinalSucceeded, text)
		}))
		if got, err := echo.Call(w.ctx, w.client, "as asked"); got != "done" || err != nil {
			w.Errorf("got %q, %v", got, err)
		}
		if report, err := w.app.Wait(w.ctx); err != nil || report.Err() != nil || report.Diagnostics != "as asked" {
			w.Errorf("the application ended as %+v: %v", report, err)
		}
	})
}

func TestAHandlerThatNeverReturnsDoesNotKeepItsAttempt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(echo.Handle(w.ctx, w.master(), func(context.Context, call.Caller, string) (string, error) {
			w.tell(w.restart)
			<-w.ctx.Done()
			return "late", nil
		}))
		var caller sync.WaitGroup
		defer caller.Wait()
		caller.Go(func() {
			if got, err := echo.Call(w.ctx, w.client, "next"); got != "next" || err != nil {
				w.Errorf("got %q, %v", got, err)
			}
		})
		w.must(echo.Handle(w.ctx, w.master(), repeat))
	})
}

func TestASilentMasterIsCalledAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		server, err := w.master().Server(w.ctx)
		w.must(err)
		var calls atomic.Int64
		w.must(server.Handle("/"+string(echo), http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			switch calls.Add(1) {
			case 1: // as if its node had died
				<-r.Context().Done()
			case 2: // in the middle of the reply
				out.Header().Set("Content-Length", "7")
				fmt.Fprint(out, `"th`)
			default:
				fmt.Fprint(out, `"third"`)
			}
		})))
		if got, err := echo.Call(w.ctx, w.client, ""); got != "third" || err != nil {
			w.Errorf("got %q, %v", got, err)
		}
	})
}

func TestASlowHandlerRunsOnceAndDelaysNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		var calls atomic.Int64
		release := make(chan struct{})
		w.must(echo.Handle(w.ctx, w.master(), func(_ context.Context, _ call.Caller, text string) (string, error) {
			if text == "slow" {
				calls.Add(1)
				<-release
			}
			return text, nil
		}))
		go func() {
			defer close(release)
			time.Sleep(20 * time.Minute)
			if _, err := echo.Call(w.ctx, w.client, "quick"); err != nil {
				w.Error(err)
			}
		}()
		if got, err := echo.Call(w.ctx, w.client, "slow"); got != "slow" || err != nil || calls.Load() != 1 {
			w.Errorf("got %q after %d runs: %v", got, calls.Load(), err)
		}
	})
}

func TestAFailedCallIsNotRepeatedAndHarmsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		const act = call.Method[string, any]("act")
		m := w.master()
		var calls atomic.Int64
		w.must(act.Handle(w.ctx, m, func(_ context.Context, _ call.Caller, what string) (any, error) {
			calls.Add(1)
			switch what {
			case "panic":
				panic(fmt.Sprint("with ", m.Secret()))
			case "exit":
				runtime.Goexit()
			case "channel":
				return make(chan int), nil
			case "large":
				return strings.Repeat("x", call.MaxSize-1), nil
			case "long":
				return nil, errors.New(strings.Repeat("é", call.MaxSize))
			case "replaced":
				return nil, fmt.Errorf("too late: %w", call.ErrReplaced)
			}
			return nil, errors.New(what)
		}))
		for _, c := range []struct {
			what, text string
			sentinel   error
		}{
			{"out of\npaper", "out of\npaper", nil},
			{"panic", "the handler panicked: with [secret]", nil},
			{"exit", "the handler panicked", nil},
			{"channel", "encode the result", nil},
			{"large", "pass it in a file", rpc.ErrTooLarge},
			{"long", "ééé", nil},
			{"replaced", "too late", call.ErrReplaced},
		} {
			_, err := act.Call(w.ctx, w.client, c.what)
			answer, ok := errors.AsType[*call.Error](err)
			if !ok || !strings.Contains(answer.Text, c.text) || len(answer.Text) > 16<<10 || !errors.Is(answer.Unwrap(), c.sentinel) || calls.Swap(0) != 1 {
				w.Errorf("%q: %.200v; want one run, and %q with %v", c.what, err, c.text, c.sentinel)
			}
		}
		shown := fmt.Sprintf("%s %+v %#v", w.logged(), w.client, w.client)
		if !strings.Contains(shown, "call_test.go") || strings.Contains(shown, m.Secret().Reveal()) {
			w.Errorf("want the panic's stack and no secret in:\n%s", shown)
		}
	})
}

func TestLimitsAndTypes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(echo.Handle(w.ctx, w.master(), repeat))
		most := strings.Repeat("x", call.MaxSize-len(`""`))
		if got, err := echo.Call(w.ctx, w.client, most); got != most || err != nil {
			w.Errorf("%d of %d bytes came back: %v", len(got), len(most), err)
		}
		if _, err := echo.Call(w.ctx, w.client, most+"x"); !errors.Is(err, rpc.ErrTooLarge) {
			w.Errorf("one byte more: %v", err)
		}
		_, err := call.Method[int, string](echo).Call(w.ctx, w.client, 1)
		w.wantError(err, "decode the argument")
		_, err = call.Method[string, int](echo).Call(w.ctx, w.client, "")
		w.wantError(err, "decode the result")
		_, err = call.Method[func(), string](echo).Call(w.ctx, w.client, nil)
		w.wantError(err, "encode the argument")
	})
}

func TestBadMethods(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		for _, name := range []call.Method[string, string]{"", "/a", "a/", "a//b", "a b", "..", "{a}", "a?b", "a\n"} {
			w.wantError(name.Handle(w.ctx, m, repeat), "a name has letters")
			_, err := name.Call(w.ctx, w.client, "")
			w.wantError(err, "a name has letters")
		}
		w.wantError(echo.Handle(w.ctx, m, nil), "nil")
		w.must(echo.Handle(w.ctx, m, repeat))
		w.wantError(echo.Handle(w.ctx, m, repeat), "conflicts")
	})
}

// This pins the protocol, which callers of other releases speak.
func TestPlainHTTP(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		w.must(echo.Handle(w.ctx, m, repeat))
		w.start(m, "a b")
		container := w.try().ID.String()
		web := w.app.Server().HTTPClient()
		defer web.CloseIdleConnections()
		for _, c := range []struct {
			method, task, container, body string
			status                        int
			reply                         string
		}{
			{"POST", "", "", `"hi"`, 200, `"hi"`},
			{"POST", "a%20b", container, `"hi"`, 200, `"hi"`},
			{"POST", "a%20b", "other", `"hi"`, 410, "replaced"},
			{"POST", "a%20b", "", `"hi"`, 400, "both"},
			{"POST", "", container, `"hi"`, 400, "both"},
			{"POST", "a%", container, `"hi"`, 400, "Yarnam-Task"},
			{"POST", "", "", `"hi`, 400, "decode"},
			{"POST", "", "", strings.Repeat(" ", call.MaxSize+1), 413, "in a file"},
			{"GET", "", "", "", 405, "POST"},
		} {
			// The reader hides the length.
			request, err := http.NewRequestWithContext(w.ctx, c.method, "http://am/layer/echo", io.MultiReader(strings.NewReader(c.body)))
			w.must(err)
			request.Header = http.Header{"Yarnam-Task": {c.task}, "Yarnam-Container": {c.container}}
			response, err := web.Do(request)
			w.must(err)
			reply, err := io.ReadAll(response.Body)
			w.must(errors.Join(err, response.Body.Close()))
			if response.StatusCode != c.status || !strings.Contains(string(reply), c.reply) {
				w.Errorf("%.40v: %s: %s", c, response.Status, reply)
			}
		}
	})
}

func TestWhatEndsAWait(t *testing.T) {
	for _, handled := range []bool{false, true} {
		for want, end := range map[error]func(*world, context.CancelCauseFunc) error{
			io.ErrNoProgress: func(_ *world, cancel context.CancelCauseFunc) error { cancel(io.ErrNoProgress); return nil },
			rpc.ErrClosed:    func(w *world, _ context.CancelCauseFunc) error { return w.client.Close() },
			rm.ErrEnded:      func(w *world, _ context.CancelCauseFunc) error { return w.app.Kill(w.ctx) },
		} {
			inWorld(t, func(w *world) {
				released := make(chan struct{})
				if m := w.master(); handled {
					w.must(echo.Handle(w.ctx, m, func(ctx context.Context, _ call.Caller, _ string) (string, error) {
						<-ctx.Done()
						close(released)
						return "", ctx.Err()
					}))
				}
				ctx, cancel := context.WithCancelCause(w.ctx)
				defer cancel(nil)
				result := make(chan error, 2)
				go func() {
					for range 2 { // and a later call
						_, err := echo.Call(ctx, w.client, "")
						result <- err
					}
				}()
				time.Sleep(time.Minute)
				synctest.Wait()
				w.must(end(w, cancel))
				for range 2 {
					if err := <-result; !errors.Is(err, want) {
						w.Errorf("with a handler: %v; got %v, want %v", handled, err, want)
					}
				}
				if handled {
					receive(w, released)
				}
			})
		}
	}
}

func TestCurrentNeedsAnApplication(t *testing.T) {
	if _, err := call.Current(yarntest.New(t, yarntest.Options{Nodes: -1}).Dialer()); !errors.Is(err, rpc.ErrNoCredentials) {
		t.Errorf("got %v", err)
	}
}

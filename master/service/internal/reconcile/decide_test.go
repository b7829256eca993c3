package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

// A script gives a core with the one service "web" its inputs by hand, a second apart.
type script struct {
	*reconcile.Core
	t   *testing.T
	web *reconcile.Service
	now time.Time
}

// newScript returns a script whose replicas are all ready.
func newScript(t *testing.T, replicas int) *script {
	t.Helper()
	t.Parallel()
	s := &script{Core: reconcile.New(1), t: t, now: time.Unix(1e9, 0)}
	policy := reconcile.Policy{MaxExtra: 1, UpgradeTimeout: time.Hour, Backoff: time.Second, MaxBackoff: time.Second, CrashLoop: 5}
	var err error
	if s.web, err = s.Claim(s.now, "web", policy, reconcile.Plan{Replicas: replicas}); err != nil {
		t.Fatal(err)
	}
	for _, a := range s.Reconcile(s.now).Actions {
		s.ready(a.Instance.Task())
	}
	return s
}

// expect reconciles, and checks the actions.
func (s *script) expect(want string) {
	s.t.Helper()
	var got []string
	for _, a := range s.Reconcile(s.now).Actions {
		got = append(got, actionNames[a.Kind]+" "+a.Instance.Task())
	}
	if s.now = s.now.Add(time.Second); strings.Join(got, ", ") != want {
		s.t.Fatalf("the actions are %q, want %q", got, want)
	}
}

func (s *script) ready(task string) {
	s.t.Helper()
	s.Granted(task, "node")
	s.expect("launch " + task)
	s.Probed(s.now, task, reconcile.Passing, "")
	s.expect("")
}

func (s *script) lost(tasks ...string) {
	for _, task := range tasks {
		s.Probed(s.now, task, reconcile.Lost, "")
		s.StillLost(task, s.now)
	}
}

// end sees a draining instance out, and checks what follows from its end.
func (s *script) end(task, want string) {
	s.t.Helper()
	s.Drained(task)
	s.expect("stop " + task)
	s.Ended(task, reconcile.Ending{})
	s.expect(want)
}

func (s *script) scale(replicas int) {
	s.t.Helper()
	if err := s.web.Scale(replicas); err != nil {
		s.t.Fatal(err)
	}
}

func TestLostReplicasAreReplacedInTurn(t *testing.T) {
	s := newScript(t, 2)
	s.lost("web-0.1", "web-1.2")
	s.expect("start web-0.3")
	s.ready("web-0.3")
	s.lost("web-0.1", "web-1.2")
	s.expect("drain web-0.1")
	s.end("web-0.1", "forget web-0.1, start web-1.4")
	s.ready("web-1.4")
	s.lost("web-1.2")
	s.expect("drain web-1.2")
}

func TestLostReplicaThatIsScaledDownMakesRoom(t *testing.T) {
	s := newScript(t, 3)
	s.scale(2)
	s.lost("web-1.2", "web-2.3")
	s.expect("drain web-2.3")
	s.end("web-2.3", "start web-1.4, forget web-2.3")
}

func TestOldVerdictStopsNothing(t *testing.T) {
	s := newScript(t, 1)
	s.lost("web-0.1")
	s.expect("start web-0.2")
	began := s.now
	s.ready("web-0.2")
	s.StillLost("web-0.1", began) // that probe has only now timed out
	s.expect("")
	s.Probed(s.now, "web-0.1", reconcile.Passing, "")
	s.expect("drain web-0.2")
}

func TestHighestNumbersLeaveFirst(t *testing.T) {
	s := newScript(t, 4)
	s.Probed(s.now, "web-0.1", reconcile.Failing, "")
	s.scale(2)
	s.expect("drain web-3.4")
	s.Probed(s.now, "web-0.1", reconcile.Passing, "")
	s.expect("drain web-2.3")
}

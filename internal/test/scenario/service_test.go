package scenario_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/records"
)

// A gatedService is examples/service with replicas that note their start, and
// serve only once the test has opened their version. The version "bad" fails.
type gatedService struct {
	*exampleRun
	env    *scenario.Env
	dir    string
	spread bool
}

// A servingReplica is a line of the service's status.
type servingReplica struct {
	version, url, node string
	container          records.ContainerID
}

func startGatedService(t *testing.T, env *scenario.Env, replicas string, flags ...string) gatedService {
	t.Helper()
	dir := t.TempDir()
	warmup := fmt.Sprintf(`cd %q; echo "$YARNAM_REPLICA/$VERSION" >>starts; [[ $VERSION == bad ]] && exit 1; until [[ -e $VERSION ]]; do sleep 0.05; done`, dir)
	s := gatedService{startExample(t, env, "service", append([]string{"start", "-n", replicas, "-warmup", warmup}, flags...)...), env, dir, len(flags) == 0}
	s.expect(0)
	s.open("v1")
	return s
}

func (s gatedService) open(version string) {
	scenario.Must(s.t, os.WriteFile(filepath.Join(s.dir, version), nil, 0o600))
}

func (s gatedService) starts() []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "starts")) // absent until the first
	return strings.Fields(string(text))
}

// wantStarts waits for as many starts as are wanted, and compares all that there have been.
func (s gatedService) wantStarts(want ...string) {
	s.t.Helper()
	scenario.Eventually(s.t, fmt.Sprint("the starts ", want), func() bool { return len(s.starts()) >= len(want) })
	if got := slices.Sorted(slices.Values(s.starts())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("the starts so far are %v, want %v", got, want)
	}
}

// command runs a subcommand, which must exit with code.
func (s gatedService) command(code int, verb string, args ...string) string {
	s.t.Helper()
	return shellExpect(s.t, exampleCommand(s.t, s.env, "service", append([]string{verb, s.app.String()}, args...)...), code)
}

// await waits until the status has a plan and just these lines on replicas, each
// given by its start. It returns the replicas that serve, having called each.
func (s gatedService) await(plan string, lines ...string) (serving []servingReplica) {
	s.t.Helper()
	var status string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("the last status:\n%s", status)
		}
	}()
	want := append([]string{"wanted: " + plan}, lines...)
	scenario.Eventually(s.t, fmt.Sprintf("the status %q", want), func() bool {
		status = s.command(0, "status")
		got := slices.Collect(strings.Lines(status))
		if end := slices.IndexFunc(got, func(line string) bool { return strings.Contains(line, "rolled back") }); end >= 0 {
			got = got[:end+1] // the last words of a process follow
		}
		return slices.EqualFunc(got, want, strings.HasPrefix)
	})
	for _, line := range regexp.MustCompile(`(\S+) (\S+) serves at (\S+) in (\S+) on (\S+)`).FindAllStringSubmatch(status, -1) {
		id, err := records.ParseContainerID(line[4])
		scenario.Must(s.t, err)
		r := servingReplica{version: line[2], url: line[3], container: id, node: line[5]}
		if got := getPage(s.t, r.url); got != line[1]+" "+r.version+"\n" {
			s.t.Errorf("%s, and answers %q", line[0], got)
		}
		if s.spread && slices.ContainsFunc(serving, func(other servingReplica) bool { return other.node == r.node }) {
			s.t.Errorf("two replicas are on %s", r.node)
		}
		serving = append(serving, r)
	}
	return serving
}

// crashMaster kills the master once YARN is sure to keep its containers, and
// waits for the next attempt.
func (s gatedService) crashMaster() {
	s.t.Helper()
	before := s.env.Await(s.t, s.app.ID(), "all containers to run", func(v scenario.View) bool { return slices.Equal(v.Containers, v.Running) })
	s.env.KillMaster(s.t, s.app.ID())
	s.env.Await(s.t, s.app.ID(), "the next attempt", func(v scenario.View) bool { return v.Attempt != before.Attempt })
}

func getPage(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(scenario.Context(t), http.MethodGet, url, nil)
	scenario.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	scenario.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	scenario.Must(t, err)
	return string(body)
}

func (SharedOnce) ServiceScalesAndHeals(t *testing.T, env *scenario.Env) {
	s := startGatedService(t, env, "1")
	s.await("1 of v1", "replica-0 v1 serves")

	// There are two nodes.
	s.command(0, "scale", "2")
	before := s.await("2 of v1", "replica-0 v1 serves", "replica-1 v1 serves")
	s.command(0, "scale", "3")
	s.await("3 of v1", "replica-0 v1 serves", "replica-1 v1 serves", "replica-2 v1 waits: every node that would do has one")
	s.command(0, "scale", "2")
	s.await("2 of v1", "replica-0 v1 serves", "replica-1 v1 serves")

	// The next master must replace a replica that it did not start.
	s.crashMaster()
	if after := s.await("2 of v1", "replica-0 v1 serves", "replica-1 v1 serves"); !slices.Equal(after, before) {
		t.Errorf("the replicas were %v before the crash, and are %v", before, after)
	}
	env.KillContainer(t, before[1].container)
	s.wantStarts("replica-0/v1", "replica-1/v1", "replica-1/v1")
	if after := s.await("2 of v1", "replica-0 v1 serves", "replica-1 v1 serves"); after[0] != before[0] || after[1] == before[1] {
		t.Errorf("the replicas were %v before the second was killed, and are %v", before, after)
	}

	s.command(0, "scale", "1")
	env.Await(t, s.app.ID(), "only the first replica to be left", func(v scenario.View) bool {
		return v.Pending == 0 && slices.Equal(v.Containers, []records.ContainerID{before[0].container})
	})
	s.command(0, "stop")
	report, err := s.app.Wait(scenario.Context(t))
	scenario.Must(t, err)
	scenario.Must(t, report.Err())
	wantAll(t, s.command(1, "status"), "has ended")
}

// callWithoutPause calls the replicas in turn, as discovery lists them. The function that it returns
// ends that, and gives the versions that have answered.
func (s gatedService) callWithoutPause() (end func() []string) {
	ctx, cancel := context.WithCancel(s.t.Context())
	am := call.NewClient(s.app)
	var listed atomic.Pointer[[]service.Replica]
	var loops sync.WaitGroup
	loops.Go(func() {
		for replicas, err := range service.NewClient(am).Watch(ctx, "replica") {
			if ctx.Err() != nil {
				return
			}
			if listed.Store(&replicas); err != nil || len(replicas) < 4 {
				s.t.Errorf("discovery lists %v, with the error %v", replicas, err)
			}
		}
	})
	answers := map[string]int{}
	end = sync.OnceValue(func() []string {
		cancel()
		loops.Wait()
		_ = am.Close()
		s.t.Log("the answers by version:", answers)
		return slices.Sorted(maps.Keys(answers))
	})
	s.t.Cleanup(func() { end() })
	scenario.Eventually(s.t, "the first list", func() bool { return listed.Load() != nil })
	loops.Go(func() {
		client := &http.Client{Timeout: scenario.Patience, Transport: &http.Transport{}}
		defer client.CloseIdleConnections()
		for n := 0; ctx.Err() == nil && !s.t.Failed(); n++ {
			replicas := *listed.Load()
			if len(replicas) == 0 {
				return
			}
			r := replicas[n%len(replicas)]
			response, err := client.Get("http://" + r.Addresses["http"])
			if err != nil {
				s.t.Errorf("request %d, to %s, failed: %v", n, r.Task, err)
				return
			}
			body, err := io.ReadAll(response.Body)
			if _ = response.Body.Close(); err != nil || string(body) != r.Name+" "+r.Version+"\n" {
				s.t.Errorf("request %d, to %s, got %q, %v", n, r.Task, body, err)
			}
			answers[r.Version]++
			time.Sleep(2 * time.Millisecond) // which leaves the cluster some CPU
		}
	})
	return end
}

func (SharedOnce) ServiceUpgradesFailNoRequest(t *testing.T, env *scenario.Env) {
	all := func(version string) (lines, starts []string) {
		for n := range 4 {
			lines, starts = append(lines, fmt.Sprintf("replica-%d %s serves", n, version)), append(starts, fmt.Sprintf("replica-%d/%s", n, version))
		}
		return lines, starts
	}
	v1, v1Starts := all("v1")
	v2, v2Starts := all("v2")
	s := startGatedService(t, env, "4", "-spread=false")
	old := s.await("4 of v1", v1...)
	end := s.callWithoutPause()
	s.command(0, "upgrade", "v2")
	s.wantStarts(append(v1Starts, "replica-0/v2")...)

	s.crashMaster()
	if left := s.await("4 of v2 (upgrading)", slices.Insert(v1, 1, "replica-0 v2 is not serving")...); !slices.Equal(left, old) {
		t.Errorf("the replicas that await their upgrade were %v, and are %v", old, left)
	}
	s.open("v2")
	upgraded := s.await("4 of v2 (ready)", v2...)
	s.wantStarts(slices.Concat(v1Starts, v2Starts)...)
	if first, second := upgraded[0].container.Attempt.Number, upgraded[1].container.Attempt.Number; first != 1 || second != 2 {
		t.Errorf("the replicas were upgraded by attempts %d and %d, want 1 and 2", first, second)
	}

	s.command(0, "upgrade", "bad")
	if after := s.await("4 of v2 (ready)", append(v2, `the upgrade to "bad" was rolled back: replica-0 has failed 3 times`)...); !slices.Equal(after, upgraded) {
		t.Errorf("the roll-back replaced %v by %v", upgraded, after)
	}
	if versions := end(); !slices.Equal(versions, []string{"v1", "v2"}) {
		t.Errorf("the versions %v have answered, want v1 and v2", versions)
	}
}

func (SharedOnce) ServiceRefusesStrangersAndBadOrders(t *testing.T, env *scenario.Env) {
	s := startGatedService(t, env, "0")
	am, err := s.app.Server().FindAM(scenario.Context(t))
	scenario.Must(t, err)
	order := func(scheme string, config *tls.Config, body string) bool {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}, Timeout: scenario.Patience}
		response, err := client.Post(scheme+"://"+am.Address+"/service/order", "application/json", strings.NewReader(body))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	if !order("https", am.Secret.TLSConfig(), `{"service": "replica", "version": "v2"}`) {
		t.Error("an order with the secret was refused")
	}
	if order("http", nil, `{"service": "replica", "version": "plain"}`) || order("https", &tls.Config{InsecureSkipVerify: true}, `{"service": "replica", "version": "anonymous"}`) {
		t.Error("an order without the secret was taken")
	}
	wantAll(t, s.command(1, "scale", "-1"), "from 0 to 10000")
	wantAll(t, s.command(1, "scale", "many"), "not a number")
	wantAll(t, s.command(1, "upgrade", "v 3"), `the version "v 3" is not`)
	wantAll(t, s.command(2, "upgrade"), "usage:")
	s.command(0, "scale", "1")
	s.open("v2")
	replica := s.await("1 of v2", "replica-0 v2 serves")[0]
	s.wantOnSocket(strings.TrimPrefix(replica.url, "http://"))

	report, err := s.app.Report(scenario.Context(t))
	scenario.Must(t, err)
	wantAll(t, getPage(t, report.OriginalTrackingURL), s.app.String(), "ready: 1 of 1 ready", "replica-0")
}

// wantOnSocket looks the one replica up as an outside program in another language would.
func (s gatedService) wantOnSocket(address string) {
	t := s.t
	dir, err := os.MkdirTemp("", "") // a test's own has too long a path
	scenario.Must(t, err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "socket")
	run := startClient(t, exampleCommand(t, s.env, "service", "socket", s.app.String(), path))
	scenario.Eventually(t, "the socket", func() bool { return strings.Contains(run.output(), "try: curl") })
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v, and should be its user's alone", info, err)
	}
	client := &http.Client{Timeout: scenario.Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}}
	for request, want := range map[string]string{
		"GET /services/replica/http": "200 " + address + "\n",
		"GET /services/replica":      `"replicas":[{"name":"replica-0","number":0,"version":"v2","task":"replica-0.1","addresses":{"http":"` + address,
		"GET /services/replica/ftp":  `404 no replica has an address "ftp"`,
		"GET /services/a%20b":        `400 service: look up a b: the name "a b" is not`,
		"PUT /addresses/mine":        "400 service: announce mine: call service/announce: only a replica",
	} {
		method, target, _ := strings.Cut(request, " ")
		r, err := http.NewRequest(method, "http://am"+target, strings.NewReader(":1"))
		scenario.Must(t, err)
		response, err := client.Do(r)
		scenario.Must(t, err)
		body, err := io.ReadAll(response.Body)
		scenario.Must(t, errors.Join(err, response.Body.Close()))
		wantAll(t, fmt.Sprint(response.StatusCode, " ", string(body)), want)
	}
	scenario.Must(t, run.cmd.Process.Signal(os.Interrupt))
	run.expect(0)
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket is left behind")
	}
}

package asks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm/internal/liveness"
	"github.com/yarnam/yarnam/internal/test/transcript"
	"github.com/yarnam/yarnam/records"
)

var (
	epoch   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	attempt = records.AttemptID{Application: records.ApplicationID{ClusterTimestamp: 1, ID: 1}, Number: 2}
)

func testConfig() Config {
	return Config{
		Attempt: attempt, Interval: time.Second, MaxInterval: time.Minute, Config: liveness.Config{RecoveryWait: time.Minute, NodesRemember: true},
		RejoinWait: 30 * time.Second, Sizes: Sizes{Minimum: records.Resource{MemoryMB: 1024, VCores: 1}, Maximum: testRegistration().Maximum},
	}
}

func testRegistration() Registration {
	return Registration{Maximum: records.Resource{MemoryMB: 8192, VCores: 4}}
}

// TestTranscripts plays the files in testdata. A line is a command, a comment,
// or, if indented, the output of the command before it. Containers are written
// ATTEMPT.NUMBER, and the table's attempt is 2. Request ids count from #1.
func TestTranscripts(t *testing.T) {
	transcript.Check(t, func(t *testing.T, script string) string {
		p := &player{t: t}
		for line := range strings.Lines(script) {
			p.play(line)
		}
		return p.out.String()
	})
}

type player struct {
	t          *testing.T
	out        strings.Builder
	table      *Table
	now        time.Time
	firstID    int64
	names      map[*Ask]string
	asks       map[string]*Ask
	queries    map[records.ContainerID]liveness.Query
	call       Call
	nodeCount  int
	headroomMB int64
}

// args are a command's words. Those of the form key=a,b are options.
type args []string

func (a args) has(word string) bool { return slices.Contains(a, word) }

func (a args) list(key string) []string {
	for _, word := range a {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return strings.Split(value, ",")
		}
	}
	return nil
}

func (a args) get(key string) string { return strings.Join(a.list(key), ",") }

func (p *player) printf(format string, a ...any) { fmt.Fprintf(&p.out, "    "+format+"\n", a...) }

func (p *player) report(err error) {
	if err != nil {
		p.printf("error: %v", err)
	}
}

func (p *player) number(s string) int {
	n, err := strconv.Atoi(cmp.Or(s, "0"))
	if err != nil {
		p.t.Fatal(err)
	}
	return n
}

func (p *player) duration(s string) time.Duration {
	d, err := time.ParseDuration(cmp.Or(s, "0"))
	if err != nil {
		p.t.Fatal(err)
	}
	return d
}

func (p *player) id(s string) records.ContainerID {
	a, n, _ := strings.Cut(s, ".")
	return records.ContainerID{Attempt: records.AttemptID{Application: attempt.Application, Number: p.number(a)}, ID: int64(p.number(n))}
}

func short(id records.ContainerID) string { return fmt.Sprintf("%d.%d", id.Attempt.Number, id.ID) }

// containers reads words of the form ID@HOST or ID@HOST#REQUEST.
func (p *player) containers(words []string) (all []records.Container) {
	for _, word := range words {
		id, rest, _ := strings.Cut(word, "@")
		host, request, _ := strings.Cut(rest, "#")
		all = append(all, records.Container{
			ID: p.id(id), Node: records.NodeID{Host: host, Port: 1}, RequestID: p.firstID + int64(p.number(request)) - 1,
			Resource: records.Resource{MemoryMB: 1024, VCores: 1},
		})
	}
	return all
}

// nodes reads words of the form HOST/RACK, for running nodes, or HOST/RACK:lost.
// The rack may be followed by @MB, and that by -MB for what is used.
func nodes(words []string) (all []records.NodeReport) {
	for _, word := range words {
		word, lost := strings.CutSuffix(word, ":lost")
		word, size, _ := strings.Cut(word, "@")
		size, used, _ := strings.Cut(size, "-")
		memoryMB, _ := strconv.ParseInt(size, 10, 64)
		usedMB, _ := strconv.ParseInt(used, 10, 64)
		host, rack, _ := strings.Cut(word, "/")
		n := records.NodeReport{
			ID: records.NodeID{Host: host, Port: 1}, Rack: "/" + rack, State: records.NodeRunning,
			Capacity: records.Resource{MemoryMB: cmp.Or(memoryMB, 16384), VCores: 8}, Used: records.Resource{MemoryMB: usedMB},
		}
		if lost {
			n.State = records.NodeLost
		}
		all = append(all, n)
	}
	return all
}

func (p *player) play(line string) {
	if strings.HasPrefix(line, " ") {
		return
	}
	p.out.WriteString(line)
	words := strings.Fields(line)
	if len(words) == 0 || strings.HasPrefix(line, "#") {
		return
	}
	if !p.asCaller(words[0], words[1:]) && !p.asCluster(words[0], words[1:]) {
		p.t.Fatalf("unknown command: %s", line)
	}
	p.table.Drain(p.printEvent)
	if hosts := p.table.StartResolving(); len(hosts) > 0 {
		p.printf("looks for the racks of %v", hosts)
	}
	for _, q := range p.table.Queries(p.now) {
		p.queries[q.ID] = q
		p.printf("asks %s about %s", q.Node().Host, short(q.ID))
	}
}

func (p *player) asCaller(command string, a args) bool {
	switch command {
	case "register":
		p.register(a)
	case "ask":
		p.ask(a)
	case "cancel":
		p.table.Cancel(p.asks[a[0]])
	case "reason":
		p.printf("%v", p.table.Reason(p.asks[a[0]]))
	case "release":
		p.table.Release(p.now, p.id(a[0]))
	case "ack":
		p.table.Ack(p.id(a[0]))
	case "expect":
		for _, c := range p.containers(strings.Split(a[0], ",")) {
			p.table.Expect(p.now, c.ID, c.Node, a.get("spread"))
		}
	case "resize":
		p.report(p.table.Resize(p.id(a[0]), records.Resource{MemoryMB: int64(p.number(a.get("mb"))), VCores: p.number(a.get("vcores"))}))
	case "exclude", "readmit":
		p.report(p.table.SetExcluded(a, command == "exclude"))
	case "wait":
		p.now = p.now.Add(p.duration(a[0]))
		p.table.Tick(p.now)
	default:
		return false
	}
	return true
}

func (p *player) asCluster(command string, a args) bool {
	switch command {
	case "call": // which stays in flight
		p.next()
	case "reply":
		p.reply(a)
	case "beat":
		p.next()
		p.reply(a)
	case "refuse":
		p.next()
		fallthrough
	case "refused": // the call in flight
		if !p.table.Refuse(p.now, p.refusal(a)) {
			p.printf("nothing to blame")
		}
	case "resync":
		p.table.Resync(p.now, p.registration(a))
	case "list":
		switch {
		case !p.table.StartListing(p.now):
			p.printf("no list is wanted")
		case a.has("fails"):
			p.table.Listed(p.now, nil, errors.New("no access"))
		default:
			p.table.Listed(p.now, nodes(a), nil)
		}
	case "racks":
		racks := map[string]string{}
		for _, word := range a {
			host, rack, _ := strings.Cut(word, "=")
			racks[host] = rack
		}
		p.table.Resolved(racks, errors.New("no script"))
	case "found":
		p.table.Answered(p.now, p.queries[p.id(a[0])], map[string]liveness.Answer{
			"never-seen": {Kind: liveness.NeverSeen},
			"forgotten":  {Kind: liveness.Forgotten},
			"running":    {Kind: liveness.Running},
			"failed":     {Kind: liveness.Exited, Exit: records.NewExit(3, "")},
		}[a[1]])
	default:
		return false
	}
	return true
}

// refusal is for the size of a row if the command gives the maximum, or what the queue lacks.
func (p *player) refusal(a args) error {
	err := errors.New("refused")
	if a.get("max")+a.get("lacking") == "" {
		return err
	}
	return &MaximumError{Maximum: p.registration(a).Maximum, Configured: testRegistration().Maximum, Lacking: a.list("lacking"), Err: err}
}

func (p *player) registration(a args) Registration {
	reg := testRegistration()
	reg.Survivors, reg.Lost, reg.CountsCores = p.containers(a.list("listed")), a.has("lost"), a.has("cores")
	reg.Maximum.MemoryMB = cmp.Or(int64(p.number(a.get("max"))), reg.Maximum.MemoryMB)
	return reg
}

func (p *player) register(a args) {
	config, reg := testConfig(), p.registration(a)
	if a.has("first") {
		config.Attempt.Number = 1
	}
	config.AckWait = p.duration(a.get("ack"))
	config.Opportunistic, config.AdditiveConstraints = a.has("opportunistic"), a.has("additive")
	config.NodesRemember, config.PortInNodeName = !a.has("forgetful"), a.has("ports")
	config.OwnRacks, config.Scheduler = a.has("ownracks"), a.get("scheduler")
	p.now, p.table = epoch, New(epoch, config, reg)
	p.firstID, p.nodeCount, p.headroomMB = p.table.nextID, 0, 16384
	p.names, p.asks, p.queries = map[*Ask]string{}, map[string]*Ask{}, map[records.ContainerID]liveness.Query{}
}

func (p *player) ask(a args) {
	r := records.Request{
		Resource: records.Resource{MemoryMB: int64(cmp.Or(p.number(a.get("mb")), 1024))},
		Priority: p.number(a.get("priority")), Tags: a.list("tags"), Timeout: p.duration(a.get("timeout")),
		Placement: records.Placement{
			Hosts: a.list("hosts"), Racks: a.list("racks"), Required: a.has("required"),
			FallBackAfter: p.duration(a.get("fallback")), Spread: a.get("spread"),
		},
	}
	if a.has("opportunistic") {
		r.Execution = records.Opportunistic
	}
	ask, err := p.table.Ask(p.now, r, p.number(a[1]))
	p.report(err)
	p.asks[a[0]], p.names[ask] = ask, a[0]
}

// next waits until a call is due, and prints it. A "!" marks a row that is not relaxed.
func (p *player) next() {
	wait := max(p.table.Due().Sub(p.now), 0)
	p.now = p.now.Add(wait)
	var err error
	p.call, err = p.table.Next(p.now)
	text := fmt.Appendf(nil, "+%v call %d", wait.Round(time.Millisecond), p.call.ResponseID)
	if p.call.Replay {
		text = append(text, " replayed"...)
	}
	for i, row := range p.call.Rows {
		if i == 0 || row.ID != p.call.Rows[i-1].ID {
			text = fmt.Appendf(text, "; #%d %dMB", row.ID-p.firstID+1, row.Request.Resource.MemoryMB)
		}
		if text = fmt.Appendf(text, " %s=%d", row.Place, row.Count); !row.Relax {
			text = append(text, '!')
		}
	}
	for _, id := range p.call.Release {
		text = fmt.Appendf(text, "; release %s", short(id))
	}
	for _, u := range p.call.Updates {
		if u.Version == noVersion {
			text = fmt.Appendf(text, "; probe %s", short(u.ID))
		} else {
			text = fmt.Appendf(text, "; %v %s v%d to %v", u.Kind, short(u.ID), u.Version, u.Resource)
		}
	}
	if len(p.call.Exclude)+len(p.call.Readmit) > 0 {
		text = fmt.Appendf(text, "; exclude %v, readmit %v", p.call.Exclude, p.call.Readmit)
	}
	p.printf("%s", text)
	p.report(err)
}

// reply answers the call in flight. The RM denies the probed containers that are not "known".
func (p *player) reply(a args) {
	p.nodeCount = cmp.Or(p.number(a.get("count")), p.nodeCount)
	p.headroomMB = cmp.Or(int64(p.number(a.get("headroom"))), p.headroomMB)
	r := Reply{
		ResponseID: p.call.ResponseID + 1, NodeCount: p.nodeCount, Headroom: records.Resource{MemoryMB: p.headroomMB},
		Granted: p.containers(a.list("grant")), Survivors: p.containers(a.list("listed")), Nodes: nodes(a.list("nodes")),
	}
	for _, word := range a.list("done") {
		id, code, _ := strings.Cut(word, ":")
		r.Completed = append(r.Completed, records.ContainerStatus{ID: p.id(id), Exit: records.NewExit(p.number(code), "")})
	}
	for _, word := range a.list("preempt") {
		r.Preemptions = append(r.Preemptions, Preemption{Containers: []records.ContainerID{p.id(word)}})
	}
	if id, count, ok := strings.Cut(a.get("reject"), ":"); ok {
		r.Rejected = []Rejection{{p.firstID + int64(p.number(id)) - 1, p.number(count), "no node"}}
	}
	for _, c := range p.containers(a.list("grown")) {
		c.Resource.MemoryMB, c.Version = 2048, 5
		r.Updated = append(r.Updated, UpdateResult{Grow, c})
	}
	for _, u := range p.call.Updates {
		if slices.Contains(a.list("known"), short(u.ID)) {
			r.NotUpdated = append(r.NotUpdated, UpdateError{u, WrongVersion, 4})
		} else if u.Version == noVersion || a.has("deny") {
			r.NotUpdated = append(r.NotUpdated, UpdateError{u, "INVALID_CONTAINER_ID", noVersion})
		}
	}
	p.table.Accept(p.now, r)
}

func idOf(e Event) records.ContainerID {
	if e.Container != nil {
		return e.Container.ID
	}
	return e.ID
}

func (p *player) printEvent(e Event) {
	id := short(idOf(e))
	switch e.Kind {
	case Granted:
		p.printf("-> %s gets %s on %s", p.names[e.Ask], id, e.Container.Node.Host)
	case AskFailed:
		p.printf("-> %s fails: %v", p.names[e.Ask], e.Err)
	case Completed:
		p.printf("-> %s ends: %v", id, e.Exit)
	case Launched:
		p.printf("-> %s is launched", id)
	case Survived:
		p.printf("-> %s survived", id)
	case NodeChanged:
		p.printf("-> %s in %s is %v", e.Node.ID.Host, e.Node.Rack, e.Node.State)
	case Preempting:
		p.printf("-> notice for %s", short(e.Preemption.Containers[0]))
	case Updated:
		p.printf("-> %s: %v to %v", id, e.Update, e.Container.Resource)
	case UpdateFailed:
		p.printf("-> %s: %v fails: %v", id, e.Update, e.Err)
	case Resynced:
		p.printf("-> resynced")
	}
}

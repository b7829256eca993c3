package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master/internal/sim/memlog"
	"github.com/yarnam/yarnam/records"
)

// scriptStart is the time 0s of a transcript.
var scriptStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A player gives a core the inputs of a transcript. Containers are written as a number, or as
// NUMBER@HOST where they are introduced; the host is h1 otherwise.
type player struct {
	out     strings.Builder
	quiet   bool
	now     time.Time
	attempt int
	core    *Core
	log     *memlog.Log
	commits []Commit // not yet durable
	hosts   map[string]string
}

// play returns the script with the output that it gives.
func play(script string) (transcript string, err error) {
	p := &player{}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		transcript = p.out.String()
	}()
	p.reset()
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		p.out.WriteString(line)
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			p.command(words[0], words[1:])
		}
	}
	return
}

func (p *player) reset() {
	p.now, p.attempt, p.log, p.hosts = scriptStart, 0, memlog.New(), map[string]string{}
	p.quietly(func() { p.restart(nil) })
}

func (p *player) quietly(f func()) {
	was := p.quiet
	p.quiet = true
	f()
	p.quiet = was
}

func (p *player) printf(format string, a ...any) {
	if !p.quiet {
		fmt.Fprintf(&p.out, "    "+format+"\n", a...)
	}
}

func (p *player) step(in Input) {
	effects, err := p.core.Step(p.now, in)
	if err != nil {
		p.printf("error: %v", err)
	}
	for _, e := range effects {
		if commit, ok := e.(Commit); ok {
			p.commits = append(p.commits, commit)
		}
		p.printf("%s", effectText(e))
	}
}

func (p *player) command(verb string, a words) {
	switch verb {
	case "reset": // begins a new application
		p.reset()
	case "quietly": // runs a command and drops its output
		p.quietly(func() { p.command(a[0], a[1:]) })
	case "restart": // begins a new attempt, whose registration lists these containers
		p.restart(a)
	case "launch": // takes the tasks of a unit from their grants to accepted starts, quietly
		p.quietly(func() { p.launch(a) })
	case "committed": // the oldest commit
		p.commit()
	case "wait":
		p.wait(p.now.Add(must(time.ParseDuration(a[0]))))
	case "stats":
		p.printf("%+v", p.core.Stats())
	case "timer":
		p.printf("next %s", timeText(p.core.Deadline()))
	case "report":
		p.printf("%s", reportText(p.core.Report()))
	default:
		p.step(p.input(verb, a))
	}
}

func (p *player) restart(a words) {
	p.attempt++
	p.now = p.now.Add(a.duration("after"))
	p.core, p.commits = New(Config{Attempt: records.AttemptID{Number: p.attempt}}), nil
	in := Recover{State: p.log.Copy(), SurvivorsUnknown: a.has("unknown")}
	for _, word := range a.plain("unknown") {
		in.Survivors = append(in.Survivors, p.container(word))
	}
	p.step(in)
}

func (p *player) launch(a words) {
	for pair := range slices.Chunk(a, 2) {
		p.command("granted", pair)
	}
	for len(p.commits) > 0 {
		p.commit()
	}
	for pair := range slices.Chunk(a, 2) {
		p.command("prepared", pair[1:])
		p.command("started", pair[1:])
	}
}

func (p *player) commit() {
	for _, record := range p.commits[0].Records {
		p.log.Apply(record)
	}
	p.commits = p.commits[1:]
	p.step(Committed{})
}

func (p *player) wait(until time.Time) {
	for due := p.core.Deadline(); !due.IsZero() && !due.After(until); due = p.core.Deadline() {
		if due.After(p.now) {
			p.now = due
		}
		p.step(Tick{})
	}
	p.now = until
}

func (p *player) input(verb string, a words) Input {
	switch verb {
	case "start":
		return startOf(a)
	case "stop":
		return Stop{p.unit(a[0])}
	case "fail":
		return Fail{Task: p.core.Task(a[0]), Try: a.number("try"), Reason: a.get("reason")}
	case "result":
		return SetResult{Task: p.core.Task(a[0]), Try: a.number("try"), Result: a.get("is")}
	case "forget":
		return Forget{p.unit(a[0])}
	case "exclude":
		return Exclude{a}
	case "readmit":
		return Readmit{a}
	case "prepared":
		if a.has("badly") {
			return Prepared{ID: p.id(a[0]), Err: errors.New("no command")}
		}
		return Prepared{ID: p.id(a[0])}
	case "granted":
		return Granted{Task: p.core.Task(a[0]), Container: p.container(a[1])}
	case "refused":
		return AskFailed{Task: p.core.Task(a[0]), Outcome: changelog.Refused, Cause: "too large"}
	case "completed":
		return Completed{ID: p.id(a[0]), Exit: exitOf(a[1])}
	case "survived":
		return Survived{p.container(a[0])}
	case "threatened":
		return Threatened{ID: p.id(a[0]), Strict: a.has("strict")}
	case "updated":
		c := p.container(a[0])
		c.Resource.MemoryMB = int64(a.number("mb"))
		return Updated{c}
	case "nodes":
		listed := NodesListed{Failed: a.has("failed")}
		for _, host := range a.plain("failed") {
			listed.Nodes = append(listed.Nodes, nodeOf(host, records.NodeRunning))
		}
		return listed
	case "counted":
		return NodesCounted{must(strconv.Atoi(a[0]))}
	case "lost":
		return NodeChanged{nodeOf(a[0], records.NodeLost)}
	case "started":
		return startReplyOf(p.id(a[0]), strings.Join(a[1:], " "))
	case "launched":
		return Launched{p.id(a[0])}
	case "stopped":
		return StopReplied{ID: p.id(a[0]), Exit: exitOf(a[1])}
	}
	panic("no command " + verb)
}

func (p *player) unit(name string) *Unit {
	if u := p.core.Group(name); u != nil {
		return u
	}
	return p.core.Task(name).Unit()
}

func (p *player) id(word string) records.ContainerID { return p.container(word).ID }

func (p *player) container(word string) records.Container {
	number, host, _ := strings.Cut(word, "@")
	p.hosts[number] = cmp.Or(host, p.hosts[number], "h1")
	return records.Container{ID: records.ContainerID{ID: int64(must(strconv.Atoi(number)))}, Node: records.NodeID{Host: p.hosts[number], Port: 1}}
}

func nodeOf(host string, state records.NodeState) records.NodeReport {
	return records.NodeReport{ID: records.NodeID{Host: host, Port: 1}, Rack: "/r1", State: state}
}

func startOf(a words) Start {
	in := Start{Group: a.get("group"), Version: a.get("version"), Policy: Policy{
		Failures: a.number("failures"), Interruptions: a.number("interruptions"), AtMostOnce: a.has("once"),
		Backoff: a.duration("backoff"), MaxBackoff: a.duration("maxbackoff"), Window: a.duration("window"),
		Grace: a.duration("grace"), RunLimit: a.duration("limit"), Timeout: cmp.Or(a.duration("timeout"), time.Minute),
	}}
	var r records.Request
	if host := a.get("host"); host != "" {
		r.Placement = records.Placement{Hosts: []string{host}, Required: true}
	}
	for _, name := range a.plain("once") {
		in.Members = append(in.Members, Member{Name: name, Request: &r})
	}
	return in
}

func startReplyOf(id records.ContainerID, how string) StartReplied {
	reply, ok := map[string]StartReplied{
		"":           {Result: Accepted},
		"badly":      {Result: BadLaunch, Cause: "bad context"},
		"refused":    {Result: NotStarted, Cause: "refused", NodeFault: true},
		"tokenless":  {Result: NotStarted, Cause: "no token", NoToken: true},
		"unanswered": {Result: Unanswered, Cause: "no reply", NodeFault: true},
	}[how]
	if !ok {
		panic("no start result " + how)
	}
	reply.ID = id
	return reply
}

// exitOf takes a process's exit code, or a word for one of YARN's.
func exitOf(word string) records.Exit {
	exit, ok := map[string]records.Exit{
		"unknown":   {Code: records.CodeAborted},
		"released":  {Reason: records.ExitReleased, Code: records.CodeAborted},
		"lost":      {Reason: records.ExitLost, Code: records.CodeAborted},
		"preempted": records.NewExit(-102, ""),
		"killed":    records.NewExit(-105, ""),
	}[word]
	if !ok {
		return records.NewExit(must(strconv.Atoi(word)), "")
	}
	return exit
}

// words are those of a command. Those of the form key=value are options.
type words []string

func (a words) has(flag string) bool { return slices.Contains(a, flag) }

// plain returns the words that are neither options nor the given flag.
func (a words) plain(flag string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(word string) bool { return word == flag || strings.Contains(word, "=") })
}

func (a words) get(key string) string {
	for _, word := range a {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return ""
}

func (a words) number(key string) int { return must(strconv.Atoi(cmp.Or(a.get(key), "0"))) }

func (a words) duration(key string) time.Duration {
	return must(time.ParseDuration(cmp.Or(a.get(key), "0")))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
)

// TestRepeat times examples/shell from the start of its process to the end, when it has run before. Java's time
// is that of SmallJob, which leaves out the start of a client and its wait for the verdict.
func TestRepeat(t *testing.T) {
	shell, home := hadoop.Build(t, "examples/shell"), t.TempDir()
	c := arena(t, 2)
	command := func() (records.ApplicationID, figures) {
		cmd := exec.CommandContext(within(t), shell, "-n", fmt.Sprint(*smallTasks), "-memory", fmt.Sprint(taskMB), "--", "true")
		cmd.Env = []string{"HADOOP_CONF_DIR=" + c.siteDir, "HADOOP_USER_NAME=" + hadoop.Submitter, "HOME=" + home}
		began := time.Now()
		output := hadoop.Output(t, cmd)
		ended := time.Now()
		id, err := records.ParseApplicationID(regexp.MustCompile(`application_\w+`).FindString(output))
		must(t, err)
		got := figures{"finish_s": {ended.Sub(began).Seconds()}, "at_began": mark(began), "at_ended": mark(ended)}
		eventually(t, "the time of the finish", func() bool {
			outcome, err := c.client.Attach(id).Report(t.Context())
			must(t, err)
			got["at_submitted"], got["at_finished"] = mark(outcome.SubmitTime), mark(outcome.FinishTime)
			return !outcome.FinishTime.IsZero()
		})
		return id, got
	}
	job := func(s side) (got figures) {
		var id records.ApplicationID
		r := newRun(t, javaUsual, "run", "count", *smallTasks)
		// The last run's containers get time to go, and each run meets the nodes' heartbeats in another phase.
		if time.Sleep(nodeHeartbeat + rand.N(nodeHeartbeat)); s.java {
			got = r.submit(t, c, 1)()
			id, got["at_ended"] = r.id, got["at_finished"]
		} else {
			id, got = command()
		}
		if !*embedded {
			got.merge(nodeMarks(t, c, id))
		}
		return got
	}
	for _, s := range []side{ours, javaUsual, ours, ours} { // these warm the daemons, and fill the caches
		job(s)
	}
	sides := []side{ours, javaUsual}
	got := alternate(t, *repeatRuns, sides, job)
	report.repeat = got.lower(fmt.Sprint("examples/shell again, the whole command, ", *smallTasks, " tasks, s"), "finish_s", AtLeast(2.5), javaUsual)

	report.commandSteps = Table{{"Step of examples/shell, mean ms", "Mostly up to", ours.String(), javaUsual.String()}}
	span := func(name, whose, from, to string) {
		row := []string{name, whose}
		for _, s := range sides {
			row = append(row, fmt.Sprintf("%.0f", got[s][to].Mean()-got[s][from].Mean()))
		}
		report.commandSteps.Add(row...)
	}
	from := "at_began"
	for _, step := range []struct{ name, whose, mark string }{
		{"Starting, staging and submitting", "Client", "at_submitted"},
		{"Waiting for a node's heartbeat, until the node is asked to start the AM", "YARN", "at_am_arrived"},
		{"The node fetches what it lacks, and writes the AM's launch script", "YARN", "at_am_running"},
		{"The AM starts and asks, and waits for a node's heartbeat, until a node is asked to start the last task", "YARN", "at_tasks_arrived"},
		{"The nodes run the tasks, and clean up after them", "YARN", "at_tasks_done"},
		{"The AM hears of the exits, the client reads the output, and the AM finishes", "AM", "at_finished"},
		{"The client hears of the end, and cleans up", "Client", "at_ended"},
	} {
		span(step.name, step.whose, from, step.mark)
		from = step.mark
	}
	span("All", "", "at_began", from)
}

var transition = regexp.MustCompile(`^(\S+ \S+) .*Container (container_\w+) transitioned from (\w+) to (\w+)`)

// nodeMarks reads from the NodeManagers' logs when an application's containers came and went.
func nodeMarks(t *testing.T, c *cluster, id records.ApplicationID) figures {
	logs, err := filepath.Glob(filepath.Join(filepath.Dir(c.siteDir), "nm*.log"))
	must(t, err)
	marks := figures{}
	for _, log := range logs {
		text, err := os.ReadFile(log)
		must(t, err)
		for line := range strings.Lines(string(text)) {
			parts := transition.FindStringSubmatch(line)
			if parts == nil {
				continue
			}
			container, err := records.ParseContainerID(parts[2])
			must(t, err)
			at, err := time.ParseInLocation("2006-01-02 15:04:05,000", parts[1], time.Local)
			must(t, err)
			var name string
			isMaster := container.ID == 1
			switch from, to := parts[3], parts[4]; {
			case container.Attempt.Application != id:
				continue
			case isMaster && from == "NEW":
				name = "at_am_arrived"
			case isMaster && to == "RUNNING":
				name = "at_am_running"
			case !isMaster && from == "NEW":
				name = "at_tasks_arrived"
			case !isMaster && to == "DONE":
				name = "at_tasks_done"
			default:
				continue
			}
			marks[name] = Sample{slices.Max(append(mark(at), marks[name]...))}
		}
	}
	if len(marks) != 4 {
		t.Fatalf("of %s, the nodes' logs tell only %v", id, map[string]Sample(marks))
	}
	return marks
}

package aggregated_test

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/remotelogs"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
	"github.com/yarnam/yarnam/rpc"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const rollKey = "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds"

// bothFormats are the settings of a site that aggregates logs, and reads either format.
func bothFormats() map[string]string {
	return map[string]string{
		"yarn.log-aggregation-enable":                      "true",
		"yarn.log-aggregation.file-formats":                "TFile,IFile",
		"yarn.log-aggregation.file-controller.IFile.class": "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController",
	}
}

// rolledLog is the file that the recorded jobs write in steps.
const rolledLog = "roll.log"

// rolledSteps returns what a container has written to rolledLog in its first steps.
func rolledSteps(id records.ContainerID, steps int) string {
	var text strings.Builder
	for step := 1; step <= steps; step++ {
		for line := 1; line <= 100; line++ {
			fmt.Fprintf(&text, "%v step %d line %d\n", id, step, line)
		}
	}
	return text.String()
}

// printed holds the parts of each log of each container, as "yarn logs" prints them. It leaves out empty ones, as
// Hadoop 2 does.
type printed map[records.ContainerID]map[string][]string

var partHeader = regexp.MustCompile(`Container: (\S+) on \S+\nLogAggregationType: AGGREGATED\n=+\nLogType:(.*)\n.*\nLogLength:(\d+)\nLogContents:\n`)

func parsePrinted(t *testing.T, output string) printed {
	t.Helper()
	all := printed{}
	for at := partHeader.FindStringSubmatchIndex(output); at != nil; at = partHeader.FindStringSubmatchIndex(output) {
		id, err := records.ParseContainerID(output[at[2]:at[3]])
		must(t, err)
		name := output[at[4]:at[5]]
		size, err := strconv.Atoi(output[at[6]:at[7]])
		must(t, err)
		if all[id] == nil {
			all[id] = map[string][]string{}
		}
		if output = output[at[1]:]; size > 0 {
			all[id][name], output = append(all[id][name], output[:size]), output[size:]
		}
		if !strings.HasPrefix(output, "\nEnd of LogType:"+name) {
			t.Fatalf("%s of %v ends with %.100q", name, id, output)
		}
	}
	return all
}

func open(t testing.TB, d *rpc.Dialer) (*rm.Client, *dfs.FS) {
	t.Helper()
	client, err := rm.New(d)
	must(t, err)
	fs, err := dfs.New(d)
	must(t, err)
	t.Cleanup(func() {
		must(t, client.Close())
		must(t, fs.Close())
	})
	return client, fs
}

func finderOf(d *rpc.Dialer, fs *dfs.FS, c records.Container) *aggregated.Finder {
	return aggregated.NewFinder(fs, remotelogs.Directories(d.Config(), hadoop.Submitter, c.ID.Attempt.Application))
}

// partsOf returns the parts that are not empty of each of a container's logs.
func partsOf(t *testing.T, finder *aggregated.Finder, c records.Container) map[string][]string {
	t.Helper()
	parts, err := finder.Parts(t.Context(), c)
	must(t, err)
	var all bytes.Buffer
	must(t, finder.Copy(t.Context(), &all, convert.All(parts, func(p aggregated.Part) aggregated.Span { return aggregated.Span{Part: p} })))
	texts := map[string][]string{}
	for _, part := range parts {
		if part.Size > 0 {
			texts[part.Name] = append(texts[part.Name], string(all.Next(int(part.Size))))
		}
	}
	return texts
}

// wantLog checks the whole of a log, its size, and tails of some lengths.
func wantLog(t *testing.T, app *rm.Application, c records.Container, name, want string, tails ...int) {
	t.Helper()
	for _, tail := range append(tails, 0) {
		var got strings.Builder
		err := app.CopyLog(t.Context(), &got, c, rm.LogOptions{File: name, Tail: int64(tail)})
		if tail == 0 {
			tail = len(want)
		}
		if err != nil || got.String() != want[max(len(want)-tail, 0):] {
			t.Errorf("the last %d bytes of %s of %v, which has %d: got %d, %.80q, %v", tail, name, c.ID, len(want), got.Len(), &got, err)
		}
	}
	if files, err := app.LogFiles(t.Context(), c); !slices.Contains(files, rm.LogFile{Name: name, Size: int64(len(want))}) {
		t.Errorf("%v has the files %v, %v; want %s with %d bytes", c.ID, files, err, name, len(want))
	}
}

// sameParts ignores the order, which for Hadoop is that in which a file system happens to list.
func sameParts(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// wantPrinted compares each part with what "yarn logs" has printed. CopyLog must give the same, or for a log that was
// uploaded in three steps, what its container wrote.
func wantPrinted(t *testing.T, d *rpc.Dialer, all printed) {
	t.Helper()
	client, fs := open(t, d)
	for id, logs := range all {
		c := records.Container{ID: id}
		if got := partsOf(t, finderOf(d, fs, c), c); !maps.EqualFunc(got, logs, sameParts) {
			t.Errorf("%v has the parts %.60q; Hadoop prints %.60q", id, got, logs)
		}
		for name, parts := range logs {
			want := parts[len(parts)-1]
			if name == rolledLog {
				want = rolledSteps(id, 3)
			}
			wantLog(t, client.Attach(id.Attempt.Application), c, name, want, len(want)*2/3)
		}
	}
}

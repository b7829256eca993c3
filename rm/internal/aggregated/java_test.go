//go:build hadoop

package aggregated_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
)

func TestMain(m *testing.M) { hadoop.Main(m) }

var recordFlag = flag.Bool("record", false, "write what Hadoop uploads and prints to testdata")

func record(t *testing.T, writer, dir string) {
	if *recordFlag {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		must(t, w.AddFS(os.DirFS(dir)))
		must(t, w.Close())
		must(t, os.WriteFile(filepath.Join("testdata", writer+"-"+hadoop.Version()+".zip"), archive.Bytes(), 0o644))
	}
}

func writeFile(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// TestAgainstHadoopsClasses runs the code by which nodes upload and "yarn logs" prints, without a cluster.
func TestAgainstHadoopsClasses(t *testing.T) {
	root, sources := t.TempDir(), t.TempDir()
	whole, rolled := records.ApplicationID{ClusterTimestamp: 7, ID: 1}, records.ApplicationID{ClusterTimestamp: 7, ID: 12345}
	write := func(id records.ContainerID, round int, name, content string) {
		app := id.Attempt.Application.String()
		writeFile(t, filepath.Join(sources, app, fmt.Sprint(round), app, id.String(), name), content)
	}
	for n := range int64(nodes * tasksPerNode) {
		id := records.ContainerID{Attempt: records.AttemptID{Application: whole, Number: 1}, ID: n + 1}
		write(id, 1, "stdout", id.String()+"\n\x00\xff\nEnd of LogType:stdout\nno newline")
		write(id, 1, "stderr", "")
		write(id, 1, "a b é😀.log", "odd\n")
		write(id, 1, "block.log", strings.Repeat(id.String(), int(n%2)*10_000))
		id.Attempt.Application = rolled
		for step := 1; step <= 3; step++ {
			deleted := rolledSteps(id, (step-1)*int(n%2)) // the node deletes every other container's file
			write(id, step, rolledLog, strings.TrimPrefix(rolledSteps(id, step), deleted))
		}
	}
	cmd := hadoop.Java(t, hadoop.Compile(t, "testdata/Aggregate.java"), "Aggregate", root, hadoop.Submitter,
		filepath.Join(sources, whole.String()), filepath.Join(sources, rolled.String()))
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	hadoop.Output(t, cmd)
	record(t, "classes", root)
	wantRecorded(t, root)
}

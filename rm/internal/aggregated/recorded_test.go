package aggregated_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A recording has two applications, each with two containers on a node for each format and codec.
const nodes, tasksPerNode = 4, 2

// recorded opens what TestAgainstYarnLogs ("nodes") or TestAgainstHadoopsClasses ("classes") has recorded on a release.
func recorded(t testing.TB, name string) *zip.Reader {
	archive, err := zip.OpenReader(filepath.Join("testdata", name+".zip"))
	must(t, err)
	t.Cleanup(func() { must(t, archive.Close()) })
	return &archive.Reader
}

func TestRecordings(t *testing.T) {
	for _, name := range []string{"nodes-3.4.2", "classes-2.10.2", "classes-3.3.6", "classes-3.4.2", "classes-3.5.0"} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			must(t, os.CopyFS(root, recorded(t, name)))
			wantRecorded(t, root)
		})
	}
}

// wantRecorded takes a remote log directory that also has what Hadoop has printed, as ID.txt. To the
// ResourceManager those are applications that it has forgotten.
func wantRecorded(t *testing.T, root string) {
	site := bothFormats()
	site["yarn.nodemanager.remote-app-log-dir"] = root
	d := yarntest.New(t, yarntest.Options{InMemory: true, Site: site}).Dialer().WithCredentials(rpc.NewCredentials(hadoop.Submitter))
	outputs, err := fs.Glob(os.DirFS(root), "*.txt")
	if err != nil || len(outputs) != 2 {
		t.Fatalf("the recording has the outputs %v, %v", outputs, err)
	}
	for _, name := range outputs {
		output, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		all := parsePrinted(t, string(output))
		if len(all) != nodes*tasksPerNode {
			t.Errorf("%s has %d containers", name, len(all))
		}
		wantPrinted(t, d, all)
	}
}

func FuzzRead(f *testing.F) {
	for _, k := range kinds() {
		f.Add(k.file(entry{container: container(2), name: "stdout"}, entry{container: container(1), name: "stdout", content: "hello"}), container(1).String())
	}
	archive := recorded(f, "classes-3.4.2")
	for _, file := range archive.File {
		if app := path.Base(path.Dir(file.Name)); strings.Contains(file.Name, "node_") && file.UncompressedSize64 < 16<<10 {
			content, err := fs.ReadFile(archive, file.Name)
			must(f, err)
			node, _ := strconv.Atoi(strings.Split(path.Base(file.Name), "_")[1]) // its port, from 8040
			f.Add(content, fmt.Sprintf("container%s_01_%06d", strings.TrimPrefix(app, "application"), 2*(node-8040)+1))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte, name string) {
		id, _ := records.ParseContainerID(name) // the zero id will do
		wantRefusal(t, aggregated.ReadAll(io.Discard, bytes.NewReader(file), int64(len(file)), id))
	})
}

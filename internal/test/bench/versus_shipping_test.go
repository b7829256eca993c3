//go:build bench

package bench

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// TestArchive submits a job with a large archive twice, and times each until its task runs.
func TestArchive(t *testing.T) {
	program, home, archive := hadoop.Build(t, "internal/test/bench/onetask"), t.TempDir(), writeArchive(t)
	c := arena(t, 2)
	nodes, err := c.client.Nodes(t.Context(), records.NodeRunning)
	must(t, err)
	// Each submission has a new client, as a new command would.
	submit := func(files ...rm.File) (toTask, inSubmit, sentMB float64) {
		var sent atomic.Int64
		d, err := rpc.NewDialer(rpc.Options{
			Config: c.dialer.Config(), Credentials: rpc.NewCredentials(hadoop.Submitter),
			Getenv: func(name string) string { return map[string]string{"HOME": home}[name] },
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := c.dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return countedConn{conn, &sent}, nil
			},
		})
		must(t, err)
		client, err := rm.New(d)
		must(t, err)
		defer client.Close()
		stamp := filepath.Join(t.TempDir(), "stamp")
		command := "date +%s%N >" + stamp
		if len(files) > 0 {
			command = "test -s env/0/0 && " + command
		}
		time.Sleep(nodeHeartbeat + rand.N(nodeHeartbeat))

		began := time.Now()
		app, err := client.Submit(within(t), rm.Spec{Program: program, Args: []string{nodes[0].ID.String(), command}, Files: files})
		must(t, err)
		inSubmit, sentMB = time.Since(began).Seconds(), float64(sent.Load())/1e6
		outcome, err := app.Supervise(within(t))
		must(t, err)
		must(t, outcome.Err())
		text, err := os.ReadFile(stamp)
		must(t, err)
		nanoseconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		must(t, err)
		return time.Unix(0, nanoseconds).Sub(began).Seconds(), inSubmit, sentMB
	}
	submit() // these warm the daemons
	submit()
	got := figures{}
	for round := range *archiveRuns {
		renamed := filepath.Join(filepath.Dir(archive), fmt.Sprint(round, ".tar.gz")) // which no cache knows
		must(t, os.Rename(archive, renamed))
		archive = renamed
		for _, turn := range []string{"first", "second"} {
			toTask, inSubmit, sentMB := submit(rm.File{Name: "env", Path: archive, Unpack: true, Cache: true, TasksOnly: true})
			got.merge(figures{turn: {toTask}, turn + "_submit": {inSubmit}, turn + "_mb": {sentMB}})
		}
	}
	with := fmt.Sprintf(" with an archive of %d MB", *archiveMB)
	for _, turn := range []string{"first", "second"} {
		bound("The "+turn+" submission"+with+": until its task runs, s", got[turn], Target{})
		bound("Of that in Submit, s", got[turn+"_submit"], Target{})
	}
	ratio, verdict := Ratio(got["first"], got["second"], AtLeast(10))
	report.bounds.Add("Times sooner", ratio, verdict)
	bound("All that the first sends, MB", got["first_mb"], Target{})
	report.bounds.Add("All that the second sends: calls, and its secret, MB", got["second_mb"].String(), AtMost(0.05).Judge(slices.Max(got["second_mb"])))
}

type countedConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.sent.Add(int64(n))
	return n, err
}

// writeArchive returns a .tar.gz file whose content compresses to about a third, as programs and libraries do.
func writeArchive(t *testing.T) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "env.tar.gz"))
	must(t, err)
	buffered := bufio.NewWriter(file)
	zipped, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	must(t, err)
	archive, random := tar.NewWriter(zipped), rand.NewChaCha8([32]byte{})
	const run = 256 // so many random bytes come three times
	content := make([]byte, max(*archiveMB*1e6 / *archiveFiles / run, 1)*3*run)
	for i := range *archiveFiles {
		for part := range slices.Chunk(content, 3*run) {
			_, _ = random.Read(part[:run]) // it cannot fail
			copy(part[run:], part[:run])
			copy(part[2*run:], part[:run])
		}
		must(t, archive.WriteHeader(&tar.Header{Name: fmt.Sprint(i/100, "/", i%100), Mode: 0o644, Size: int64(len(content))}))
		_, err := archive.Write(content)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, zipped.Close())
	must(t, buffered.Flush())
	must(t, file.Close())
	return file.Name()
}

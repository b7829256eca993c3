//go:build hadoop

package hdfs

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
)

// rideOut strikes a cluster on which a log is being written and a job is running. Once repair has
// returned, the log must go on and have lost nothing, an upload that began in between and a
// stream that began before must succeed, and the job must finish in its first attempt. root is the URL of
// the file system, or empty for the default.
func rideOut(t *testing.T, c *hadoop.Cluster, root string, strike, repair func()) {
	ctx, files, stager, dir := bounded(t), connect(t, c), connect(t, c), root+"/tmp/"+t.Name()
	check(t, changelog.Create(ctx, stager, dir))
	j := amcrash.Start(ctx, t, c, client{}.dialer(t, c), rm.Spec{StagingDir: dir})
	writer, _ := count(ctx, t, files, dir, 1)
	writer.advance(ctx, t, 10)
	content := randomBytes(1 << 20)
	stream := must(connect(t, c).Create(ctx, dir+"-stream"))(t)
	defer stream.Abort()
	must(stream.Write(bytes.Repeat(content, 2)))(t)

	strike()
	j.Proceed(t)
	var upload errgroup.Group
	upload.Go(func() error {
		_, err := stream.Write(content)
		return errors.Join(err, stream.Close())
	})
	upload.Go(func() error {
		r, err := stager.StageBytes(ctx, dir, "file", content)
		if err == nil {
			var got []byte
			if got, err = stager.ReadFile(ctx, r.URL); err == nil && !bytes.Equal(got, content) {
				t.Error("the staged file differs")
			}
		}
		return err
	})
	defer func() { _ = upload.Wait() }() // also if the test fails first
	repair()

	writer.advance(ctx, t, 10)
	check(t, upload.Wait())
	wantContent(ctx, t, files, dir+"-stream", bytes.Repeat(content, 3))
	writer = writer.takeOver(ctx, t, connect(t, c), dir, 2) // knows nothing of the fault
	writer.advance(ctx, t, 10)
	writer.stop()
	j.WantSuccess(ctx, t, 1)
}

func testDatanodeKilled(t *testing.T, c *hadoop.Cluster) {
	rideOut(t, c, "", func() { c.Kill(t, hadoop.DN(2)) }, func() {})
}

func testDatanodeHung(t *testing.T, c *hadoop.Cluster) {
	defer c.Resume(t, hadoop.DN(1))
	rideOut(t, c, "", func() { c.Pause(t, hadoop.DN(1)) }, func() {})
}

// testNameNodeOutage restarts the NameNode under two jobs. One rides that out, although it names the
// NameNode by its address and so has none to fail over to. The other waits less long than the outage lasts.
func testNameNodeOutage(t *testing.T, c *hadoop.Cluster) {
	ctx := bounded(t)
	impatient := amcrash.Start(ctx, t, c, client{}.dialer(t, c), rm.Spec{StagingDir: "/tmp/outage", Args: []string{"10s"}})
	strike := func() {
		c.Kill(t, hadoop.NN1)
		impatient.Touch(t, "go-early-0") // an exit to commit
	}
	repair := func() {
		await(ctx, t, "the attempt to end", func() bool { return impatient.Read("error-1") != "" })
		reviveNameNode(t, c)
	}
	rideOut(t, c, "hdfs://"+c.Address(hadoop.NN1), strike, repair)

	for _, words := range []string{"change log hdfs://", "unavailable for 10s", c.Address(hadoop.NN1), "connection refused"} {
		if message := impatient.Read("error-1"); !strings.Contains(message, words) {
			t.Errorf("%q does not say %q", message, words)
		}
	}
	impatient.WantSurvivors(ctx, t, "early-1", "early-2")
	impatient.Proceed(t)
	impatient.WantSuccess(ctx, t, 2)
}

// reviveNameNode starts the first NameNode, and makes it active again.
func reviveNameNode(t *testing.T, c *hadoop.Cluster) {
	c.Start(t, hadoop.NN1)
	hadoop.Output(t, c.SuperuserJava(t, "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", string(hadoop.NN1)))
}

func testNameNodeFailover(t *testing.T, c *hadoop.Cluster) {
	rideOut(t, c, "", func() { c.Kill(t, hadoop.NN1) }, func() { c.FailOverNameNode(t) })
}

// A busy writer must go back to the datanodes that it has excluded. The open segment of an idle one is
// unreadable until HDFS has recovered it.
func testAllDatanodesRestart(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	check(t, errors.Join(changelog.Create(ctx, files, "/tmp/busy"), changelog.Create(ctx, files, "/tmp/idle")))
	busy, _ := count(ctx, t, files, "/tmp/busy", 1)
	idle := must(changelog.Open(ctx, files, "/tmp/idle", changelog.Options{}))(t)
	defer idle.Close()
	check(t, idle.Commit(ctx, changelog.Put{Key: "1"}))

	c.Restart(t, hadoop.DN(1), hadoop.DN(2), hadoop.DN(3))

	busy.advance(ctx, t, 10)
	busy.takeOver(ctx, t, files, "/tmp/busy", 2).stop()
	if _, found := count(ctx, t, files, "/tmp/idle", 1); found != 1 {
		t.Errorf("the idle log has %d commits, want 1", found)
	}
}

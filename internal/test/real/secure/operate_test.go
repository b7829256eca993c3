//go:build hadoop

package secure

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// TestFailAndResume has the node upload IFiles, compressed, with the job's own token. One class of that node is not
// Hadoop's: see ../testdata/SecureIOUtils.java. The cluster is not shared, as aggregation delays the cancelling of tokens.
func TestFailAndResume(t *testing.T) {
	hadoop.Build(t, "examples/apps")
	hadoop.Build(t, "examples/shell")
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, Kerberos: "privacy",
		DaemonJVM: map[hadoop.Daemon][]string{hadoop.NM(1): {"-Xbootclasspath/a:" + hadoop.Compile(t, "../testdata/SecureIOUtils.java")}},
		Site: settings{
			"yarn.log-aggregation-enable":                       "true",
			"yarn.log-aggregation.file-formats":                 "IFile",
			"yarn.log-aggregation.file-controller.IFile.class":  "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController",
			"yarn.nodemanager.log-aggregation.compression-type": "gz",
		},
	})
	id, logs := scenario.Operator{Env: c.Env()}.FailAndResume(t, func(id records.ApplicationID) { scenario.AwaitAggregation(t, c, id) })

	container, err := records.ParseContainerID(logs[0].Container)
	check(t, err)
	stranger := openRM(t, newUser(t, c, "bob").dialer(t, nil, rpc.Options{})).Attach(id)
	if err := stranger.CopyLog(within(t), io.Discard, records.Container{ID: container}, rm.LogOptions{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user reads an aggregated log: %v", err)
	}
}

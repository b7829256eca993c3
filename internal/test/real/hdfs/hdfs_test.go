//go:build hadoop

package hdfs

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rpc"
)

// patience bounds each test. Only one that fails gets near it.
const patience = 3 * time.Minute

func TestMain(m *testing.M) { hadoop.Main(m) }

// TestHDFS shares one cluster.
func TestHDFS(t *testing.T) {
	hadoop.Build(t, amcrash.Package)
	const timeout = "dfs.client.socket-timeout"
	patient := map[string]string{timeout: "60000"}
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: 1,
		DataNodes:    3,
		NameNodeHA:   true,
		Site: map[string]string{
			"hadoop.security.key.provider.path": "jceks://file${hadoop.conf.dir}/keys.jceks",
			timeout:                             "2000", // clients soon give up on a silent datanode
		},
		DaemonSite: map[hadoop.Daemon]map[string]string{hadoop.DN(1): patient, hadoop.DN(2): patient, hadoop.DN(3): patient},
		Files:      map[string]string{"keys.jceks": keyStore(t)},
	})

	before := goleak.IgnoreCurrent()
	t.Run("Healthy", func(t *testing.T) {
		for _, test := range []subtest{
			{"Conformance", testConformance},
			{"Staging", testStaging},
			{"Files", testFiles},
			{"OwnClient", testOwnClient},
			{"Streams", testStreams},
			{"OpenFile", testOpenFile},
			{"ReplacedWhileRead", testReplacedWhileRead},
			{"BrokenPipelines", testBrokenPipelines},
			{"FirstCause", testFirstCause},
			{"ProtectionWithoutKerberos", testProtectionWithoutKerberos},
			{"ZoneWithoutKMS", testZoneWithoutKMS},
		} {
			t.Run(test.name, func(t *testing.T) {
				t.Parallel()
				test.run(t, c)
			})
		}
	})
	goleak.VerifyNone(t, before)

	// The last two do not bring back the daemon that they kill. The others leave the cluster whole,
	// with the first NameNode active.
	for _, test := range []subtest{
		{"NameNodeOutage", testNameNodeOutage},
		{"DatanodeHung", testDatanodeHung},
		{"AllDatanodesRestart", testAllDatanodesRestart},
		{"NameNodeFailover", testNameNodeFailover},
		{"DatanodeKilled", testDatanodeKilled},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c) })
	}
}

type subtest struct {
	name string
	run  func(*testing.T, *hadoop.Cluster)
}

// keyStore returns a Java key store that holds the key "zone".
func keyStore(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "keys.jceks")
	hadoop.Output(t, hadoop.Java(t, "", "org.apache.hadoop.crypto.key.KeyShell", "create", "zone", "-provider", "jceks://file"+file))
	return string(must(os.ReadFile(file))(t))
}

// must returns a function that returns value, or fails the test.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// await polls until a condition holds.
func await(ctx context.Context, t *testing.T, what string, done func() bool) {
	t.Helper()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("waiting for %s: %v", what, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func wantFailure(t *testing.T, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

// A client is what sets one test's client apart. The zero value is the cluster's ordinary user.
type client struct {
	user string
	site map[string]string
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// dialer returns a dialer whose own retries are far shorter than a restart.
func (cl client) dialer(t *testing.T, c *hadoop.Cluster) *rpc.Dialer {
	site := must(conf.LoadDir(c.ConfDir()))(t).With(map[string]string{"ipc.client.connect.max.retries": "1"}).With(cl.site)
	return must(rpc.NewDialer(rpc.Options{Config: site, Credentials: rpc.NewCredentials(cmp.Or(cl.user, c.User())), Getenv: c.Getenv, Dial: cl.dial}))(t)
}

func (cl client) connect(t *testing.T, c *hadoop.Cluster) *dfs.FS {
	files := must(dfs.New(cl.dialer(t, c)))(t)
	t.Cleanup(func() { _ = files.Close() })
	return files
}

func connect(t *testing.T, c *hadoop.Cluster) *dfs.FS { return client{}.connect(t, c) }

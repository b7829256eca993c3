//go:build hadoop

package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/colinmarc/hdfs/v2"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/hadoop"
)

// wantContent reads a file whole, and then pieces of it.
func wantContent(ctx context.Context, t *testing.T, files *dfs.FS, name string, want []byte) {
	t.Helper()
	r := must(files.Open(ctx, name))(t)
	defer r.Close()
	if got := must(io.ReadAll(r))(t); !bytes.Equal(got, want) {
		t.Fatalf("%s: its %d bytes differ from the %d that were written", name, len(got), len(want))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, offset := range []int{random.IntN(len(want) + 1), max(0, len(want)-700), random.IntN(len(want) + 1), len(want), len(want) + 1<<20} {
		must(r.Seek(int64(offset), io.SeekStart))(t)
		got := must(io.ReadAll(iotest.OneByteReader(io.LimitReader(r, 1000))))(t)
		if !bytes.Equal(got, want[min(offset, len(want)):min(offset+1000, len(want))]) {
			t.Fatalf("%s: the %d bytes at %d differ", name, len(got), offset)
		}
	}
}

// onDatanodes returns a dial function that lets change refuse or replace each connection to a datanode.
func onDatanodes(c *hadoop.Cluster, change func(dn int, conn net.Conn) (net.Conn, error)) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		for dn := 1; dn <= 3 && err == nil; dn++ {
			if _, port, _ := net.SplitHostPort(c.Address(hadoop.DN(dn))); strings.HasSuffix(address, ":"+port) {
				changed, err := change(dn, conn)
				if err != nil {
					_ = conn.Close()
				}
				return changed, err
			}
		}
		return conn, err
	}
}

// without returns a client that cannot reach some datanodes.
func without(c *hadoop.Cluster, lost ...int) client {
	return client{dial: onDatanodes(c, func(dn int, conn net.Conn) (net.Conn, error) {
		if slices.Contains(lost, dn) {
			return nil, syscall.EHOSTUNREACH
		}
		return conn, nil
	})}
}

// A tappedConn passes each write through a function.
type tappedConn struct {
	net.Conn
	write func(p []byte) (int, error)
}

func (c tappedConn) Write(p []byte) (int, error) { return c.write(p) }

// testStreams writes a file of several blocks as the site wants it, and reads it in every way.
func testStreams(t *testing.T, c *hadoop.Cluster) {
	const name = "/tmp/streams/file"
	ctx, content := bounded(t), randomBytes(5<<19+3)
	files := client{site: map[string]string{"dfs.replication": "2", "dfs.blocksize": "1M"}}.connect(t, c)
	check(t, files.WriteFrom(ctx, name, iotest.HalfReader(bytes.NewReader(content))))
	wantContent(ctx, t, files, name, content)
	wantContent(ctx, t, without(c, 1).connect(t, c), name, content)

	host, _, _ := net.SplitHostPort(c.Address(hadoop.DN(1)))
	hosts := []string{host}
	want := []dfs.Block{{Size: 1 << 20, Hosts: hosts}, {Offset: 1 << 20, Size: 1 << 20, Hosts: hosts}, {Offset: 2 << 20, Size: 1<<19 + 3, Hosts: hosts}}
	if got := must(files.Blocks(ctx, name))(t); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the blocks are %v, want %v", got, want)
	}
	if all := must(files.List(ctx, "/tmp/streams"))(t); len(all) != 1 || all[0].URL != must(files.Resolve(name))(t) || all[0].Size != int64(len(content)) {
		t.Errorf("listed %+v", all)
	}
	own := must(files.HDFS(ctx, name))(t)
	defer own.Close()
	r := must(own.Open(name))(t)
	defer r.Close()
	if replicas := r.Stat().Sys().(*hdfs.FileStatus).GetBlockReplication(); replicas != 2 {
		t.Errorf("the file has %d replicas", replicas)
	}
	if sum, java := must(r.Checksum())(t), hadoop.Output(t, c.Java(t, "", "org.apache.hadoop.fs.FsShell", "-checksum", name)); !strings.Contains(java, fmt.Sprintf("%x", sum)) {
		t.Errorf("the checksum is %x, and for Java %s", sum, java)
	}
}

// testOpenFile reads what a writer has only flushed, so that the NameNode does not know of it.
func testOpenFile(t *testing.T, c *hadoop.Cluster) {
	const name = "/tmp/open"
	ctx, files, content := bounded(t), connect(t, c), randomBytes(1<<20+1000)
	own := must(files.HDFS(ctx, name))(t)
	defer own.Close()
	w := must(own.CreateFile(name, 3, 1<<20, 0o600))(t)
	wantContent(ctx, t, files, name, nil)
	written := 0
	for _, size := range []int{1000, 1 << 20, len(content)} {
		written += must(w.Write(content[written:size]))(t)
		check(t, w.Sync())
		wantContent(ctx, t, files, name, content[:size])
	}
	await(ctx, t, "the file to close", func() bool { return w.Close() == nil })

	// This writer is held up between getting its block and beginning it.
	held, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(held); <-release })
	slow := must(client{dial: onDatanodes(c, func(_ int, conn net.Conn) (net.Conn, error) {
		hold()
		return conn, nil
	})}.connect(t, c).HDFS(ctx, name))(t)
	defer slow.Close()
	w = must(slow.Create(name + "-slow"))(t)
	var writer errgroup.Group
	writer.Go(func() error {
		_, err := w.Write(content)
		return err
	})
	<-held
	got, err := files.ReadFile(ctx, name+"-slow")
	close(release)
	if err != nil || len(got) > 0 {
		t.Errorf("before the first byte: read %d, %v", len(got), err)
	}
	check(t, writer.Wait())
	await(ctx, t, "the file to close", func() bool { return w.Close() == nil })
}

// testReplacedWhileRead reads a file that is replaced by longer and shorter ones.
func testReplacedWhileRead(t *testing.T, c *hadoop.Cluster) {
	const name = "/tmp/replaced"
	ctx, files, versions := bounded(t), connect(t, c), []string{"short", "a good deal longer"}
	check(t, files.WriteFile(ctx, name, []byte(versions[0])))
	var writer errgroup.Group
	var done atomic.Bool
	writer.Go(func() (err error) {
		defer done.Store(true)
		for i := 0; i < 20 && err == nil; i++ {
			err = files.WriteFile(ctx, name, []byte(versions[i%2]))
		}
		return err
	})
	for !done.Load() {
		if got, err := files.ReadFile(ctx, name); err != nil || !slices.Contains(versions, string(got)) {
			t.Errorf("read %q, %v", got, err)
			break
		}
	}
	check(t, writer.Wait())
}

// testBrokenPipelines cuts the connection of a stream that cannot start over, before and after each of its writes.
func testBrokenPipelines(t *testing.T, c *hadoop.Cluster) {
	ctx, content := bounded(t), randomBytes(150_000)
	for step := int64(0); ; step++ {
		var steps atomic.Int64
		files := client{dial: onDatanodes(c, func(_ int, conn net.Conn) (net.Conn, error) {
			pass := func() {
				if steps.Add(1)-1 == step {
					_ = conn.Close()
				}
			}
			return tappedConn{conn, func(p []byte) (int, error) {
				pass()
				defer pass()
				return conn.Write(p)
			}}, nil
		})}.connect(t, c)
		name := fmt.Sprint("/tmp/broken/", step)
		check(t, files.WriteFrom(ctx, name, bytes.NewBuffer(content)))
		wantContent(ctx, t, connect(t, c), name, content)
		if steps.Load() <= step {
			if step < 10 {
				t.Errorf("the stream took only %d steps", step)
			}
			return
		}
	}
}

func testFirstCause(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), without(c, 1, 2, 3).connect(t, c)
	for range 2 { // the second time, all are suspects already
		err := files.WriteFrom(ctx, "/tmp/first-cause/file", bytes.NewBufferString("x"))
		wantFailure(t, err, syscall.EHOSTUNREACH, "/tmp/first-cause/", "datanode 127.0.0.1:")
		if strings.Contains(err.Error(), "excluded") {
			t.Errorf("the error tells what followed: %v", err)
		}
	}
	if left := must(files.List(ctx, "/tmp/first-cause"))(t); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
	check(t, connect(t, c).WriteFile(ctx, "/tmp/first-cause/file", []byte("x")))
	_, err := files.ReadFile(ctx, "/tmp/first-cause/file")
	wantFailure(t, err, syscall.EHOSTUNREACH, "/tmp/first-cause/file", "datanode 127.0.0.1:")
	if errors.Is(err, io.EOF) {
		t.Errorf("%v passes for the file's end", err)
	}
}

// Without Kerberos, Java's client ignores these settings.
func testProtectionWithoutKerberos(t *testing.T, c *hadoop.Cluster) {
	site := map[string]string{"dfs.data.transfer.protection": "privacy", "dfs.encrypt.data.transfer": "true"}
	ctx, files := bounded(t), client{site: site}.connect(t, c)
	check(t, files.WriteFile(ctx, "/tmp/unprotected", []byte("plain")))
	wantContent(ctx, t, files, "/tmp/unprotected", []byte("plain"))
}

package store

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pipes is a listener whose connections work on virtual time.
type pipes struct {
	net.Listener
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
	down   atomic.Bool
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error { p.close(); return nil }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	if p.down.Load() {
		return nil, errors.New("connection refused")
	}
	client, server := net.Pipe()
	p.conns <- server
	return client, nil
}

// fakeHDFS returns an HDFS whose NameNode fails a call as answer says, or else sends an empty reply.
// To getFileInfo that means that there is no such file.
func fakeHDFS(t *testing.T, answer func(ctx context.Context, method string) error) (*HDFS, *pipes) {
	network := &pipes{conns: make(chan net.Conn)}
	network.closed, network.close = context.WithCancel(t.Context())
	server := ipc.Serve(network, ipc.ServerOptions{Simple: true, Handler: func(ctx context.Context, call *ipc.Call) (proto.Message, error) {
		return &emptypb.Empty{}, answer(ctx, call.Method)
	}})
	t.Cleanup(func() { server.Close() })
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("ann"), Dial: network.dial})
	if err != nil {
		t.Fatal(err)
	}
	h, err := newHDFS(d, "nn:8020")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.close)
	return h, network
}

// ask makes a call without the library. After a second, the library's renewals wait for a mutex that the
// call holds, and that would stop the virtual clock.
func ask(t *testing.T, h *HDFS) error {
	_, err := h.call(t.Context(), "getFileInfo", nil)
	return err
}

func TestNameNodeRefusals(t *testing.T) {
	for _, test := range []struct {
		class, message string
		want           error
	}{
		{"org.apache.hadoop.security.AccessControlException", "user=ann", fs.ErrPermission},
		{"java.io.FileNotFoundException", "gone", fs.ErrNotExist},
		{"org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", "The DiskSpace quota of /a is exceeded", syscall.EDQUOT},
		{"org.apache.hadoop.hdfs.server.namenode.SafeModeException", "It was turned on manually", nil},
	} {
		h, _ := fakeHDFS(t, func(context.Context, string) error { return &ipc.Exception{Class: test.class, Message: test.message} })
		_, err := h.Stat(t.Context(), "/a")
		if remote, ok := errors.AsType[*rpc.RemoteError](err); !ok || remote.Message != test.message ||
			test.want != nil && !errors.Is(err, test.want) || !strings.Contains(err.Error(), "hdfs://nn:8020/a") {
			t.Errorf("%s: got %v", test.class, err)
		}
	}
}

func TestSafeMode(t *testing.T) {
	for message, waits := range map[string]bool{"It was turned on manually": false, "needs additional blocks": true} {
		synctest.Test(t, func(t *testing.T) {
			h, _ := fakeHDFS(t, func(context.Context, string) error {
				return &ipc.Exception{Class: "org.apache.hadoop.hdfs.server.namenode.SafeModeException", Message: message}
			})
			began := time.Now()
			err := ask(t, h)
			if waited := time.Since(began); err == nil || (waited > time.Minute) != waits || waited > readyTimeout {
				t.Errorf("%s: after %v: %v", message, waited, err)
			}
		})
	}
}

func TestSilentNameNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := fakeHDFS(t, func(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() })
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := h.Create(ctx, "/a", 0); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || time.Since(began) != time.Millisecond {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		if err := ask(t, h); !errors.Is(err, rpc.ErrUnavailable) {
			t.Errorf("with no deadline: %v", err)
		}
		time.AfterFunc(time.Millisecond, h.close)
		if err := h.MkdirAll(t.Context(), "/a"); !errors.Is(err, rpc.ErrClosed) {
			t.Errorf("at Close: %v", err)
		}
	})
}

// A wrong address fails soon, but a NameNode that has answered is waited for.
func TestNameNodeDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hangUp atomic.Bool
		h, network := fakeHDFS(t, func(context.Context, string) error {
			if hangUp.Swap(false) {
				return ipc.ErrHangUp
			}
			return nil
		})
		askDuringOutage := func() error {
			network.down.Store(true)
			time.AfterFunc(time.Minute, func() { network.down.Store(false) })
			defer time.Sleep(time.Minute)
			return ask(t, h)
		}
		if err := askDuringOutage(); !errors.Is(err, rpc.ErrUnavailable) || !strings.Contains(err.Error(), "refused") {
			t.Errorf("at first: %v", err)
		}
		if err := h.RemoveAll(t.Context(), "/a"); err != nil {
			t.Fatal(err)
		}
		hangUp.Store(true)
		if err := askDuringOutage(); err != nil {
			t.Errorf("after an answer: %v", err)
		}
	})
}

func TestLeasesAreRenewedSparingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var renewals atomic.Int64
		h, _ := fakeHDFS(t, func(_ context.Context, method string) error {
			if method == "renewLease" {
				renewals.Add(1)
				return nil
			}
			return errors.New("a reply is too much work")
		})
		client, err := h.Client()
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		time.Sleep(time.Minute)
		idle := renewals.Load()
		_, _ = client.CreateFile("/a", 1, 1<<20, fileMode)
		time.Sleep(time.Minute + 5*time.Second)
		if busy := renewals.Load(); idle != 0 || busy != 3 {
			t.Errorf("%d renewals in a minute without a file, and %d with one", idle, busy)
		}
	})
}

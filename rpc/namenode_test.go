package rpc_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const (
	nn1, nn2 = "nn1:8020", "nn2:8020"

	randomOrder = "dfs.client.failover.random.order"

	stateActive, stateObserver = 1, 3
)

func (w *world) nameservice(overrides site) *rpc.Client {
	w.t.Helper()
	settings := site{"dfs.ha.namenodes.ns": "a,b", "dfs.namenode.rpc-address.ns.a": nn1, "dfs.namenode.rpc-address.ns.b": nn2, randomOrder: "false"}
	maps.Copy(settings, overrides)
	d := w.dialer(settings)
	s, err := d.NameNode("ns")
	wantEqual(w.t, "error", err, nil)
	return w.clientOf(d, s)
}

// nameNodeIn tells its state, and counts the other calls, which it echoes.
func nameNodeIn(state int32, served *atomic.Int32) handler {
	return func(ctx context.Context, call *ipc.Call) (proto.Message, error) {
		if call.Method == "getHAServiceState" {
			return wrapperspb.Int32(state), nil
		}
		served.Add(1)
		return echo(ctx, call)
	}
}

func TestAnObserverGetsNoCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var stale, fresh atomic.Int32
		w.serve(nn1, ipc.ServerOptions{Handler: nameNodeIn(stateObserver, &stale)})
		c := w.nameservice(nil)
		mustFail(t, c, rpc.ErrUnavailable, "observer", "connection refused")
		w.serve(nn2, ipc.ServerOptions{Handler: nameNodeIn(stateActive, &fresh)})
		mustEcho(t, c, "text")
		wantEqual(t, "calls", [2]int32{stale.Load(), fresh.Load()}, [2]int32{0, 1})
	})
}

func TestANameNodeMayBeSlowOrUnableToTellItsState(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.serve(nn1, ipc.ServerOptions{Handler: func(ctx context.Context, call *ipc.Call) (proto.Message, error) {
			if call.Method != "getHAServiceState" {
				return echo(ctx, call)
			}
			select {
			case <-time.After(30 * time.Second): // longer than ipc.client.connect.timeout
			case <-ctx.Done():
			}
			return nil, &ipc.Exception{Class: "org.apache.hadoop.ipc.RpcNoSuchMethodException"}
		}})
		mustEcho(t, w.nameservice(nil), "text")
	})
}

func TestANewTokenIsShownToEveryNameNode(t *testing.T) {
	for id, want := range map[string]error{"new": nil, "expired": rpc.ErrInvalidToken} {
		inWorld(t, func(t *testing.T, w *world) {
			w.creds.AddToken(newToken(records.HDFSDelegationToken, "ha-hdfs:ns", id))
			w.serve(nn1, ipc.ServerOptions{Password: func([]byte) ([]byte, error) { return nil, errors.New("not heard of yet") }})
			w.serve(nn2, ipc.ServerOptions{Password: passwords})
			began := time.Now()
			if _, err := send(t.Context(), w.nameservice(nil), "echo", "text"); !errors.Is(err, want) || time.Since(began) > time.Second {
				t.Errorf("a token that is %s: %v after %v", id, err, time.Since(began))
			}
		})
	}
}

func TestRandomOrder(t *testing.T) {
	for _, tc := range []struct {
		settings site
		spread   bool
	}{
		{site{randomOrder: ""}, true}, {nil, false}, {site{randomOrder + ".ns": " true "}, true}, {site{randomOrder: "true", randomOrder + ".ns": "false"}, false},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			var first, second atomic.Int32
			w.serve(nn1, ipc.ServerOptions{Handler: nameNodeIn(stateActive, &first)})
			w.serve(nn2, ipc.ServerOptions{Handler: nameNodeIn(stateActive, &second)})
			for range 64 {
				mustEcho(t, w.nameservice(tc.settings), "text")
			}
			if first.Load() == 0 || (second.Load() > 0) != tc.spread {
				t.Errorf("with %v, the servers got %d and %d calls", tc.settings, first.Load(), second.Load())
			}
		})
	}
}

// answerDNS answers one question on a stream. Only routers.test has addresses.
func answerDNS(conn net.Conn) {
	defer conn.Close()
	var (
		size uint16
		m    dnsmessage.Message
	)
	_ = binary.Read(conn, binary.BigEndian, &size)
	question := make([]byte, size)
	if _, err := io.ReadFull(conn, question); err != nil || m.Unpack(question) != nil {
		return
	}
	m.Response, m.Authoritative, m.Additionals = true, true, nil
	if q := m.Questions[0]; q.Name.String() == "routers.test." && q.Type == dnsmessage.TypeA {
		for _, last := range []byte{2, 3, 4} {
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, last}}})
		}
	}
	reply, _ := m.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

// This runs outside virtual time, as package net shares its look-ups between tests.
func TestResolveNeeded(t *testing.T) {
	w := &world{t: t, creds: rpc.NewCredentials("alice"), listeners: map[string]*pipeListener{}}
	w.options = rpc.Options{Credentials: w.creds, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasSuffix(address, ":53") {
			return w.dial(ctx, network, address)
		}
		near, far := net.Pipe()
		go answerDNS(far)
		return near, nil
	}}
	var stale, fresh atomic.Int32
	w.serve("127.0.0.2:8888", ipc.ServerOptions{Handler: nameNodeIn(stateObserver, &stale)})
	w.serve("127.0.0.4:8888", ipc.ServerOptions{Handler: nameNodeIn(stateActive, &fresh)})
	settings := site{
		"dfs.client.failover.resolve-needed.ns": "true",
		"dfs.namenode.rpc-address.ns.a":         "absent.test:8888", "dfs.namenode.rpc-address.ns.b": "routers.test:8888",
	}
	mustEcho(t, w.nameservice(settings), "text")
	wantEqual(t, "calls", [2]int32{stale.Load(), fresh.Load()}, [2]int32{0, 1})

	settings["dfs.ha.namenodes.ns"] = "a"
	mustFail(t, w.nameservice(settings), rpc.ErrUnavailable, "absent.test")
	settings["dfs.client.failover.resolver.impl.ns"] = "com.example.Consul"
	_, err := w.dialer(settings).NameNode("ns")
	wantError(t, err, errors.ErrUnsupported, "com.example.Consul")
}

func TestEveryObserverProviderLeadsToItsServers(t *testing.T) {
	const key, apache = "dfs.client.failover.proxy.provider.", "org.apache.hadoop.hdfs.server.namenode.ha."
	for class, authority := range map[string]string{
		"ObserverReadProxyProvider": "ns", "ObserverReadProxyProviderWithIPFailover": "ns",
		"RouterObserverReadConfiguredFailoverProxyProvider": "ns", "RouterObserverReadProxyProvider": "nn1",
	} {
		c := conf.New(site{key + authority: apache + class, "dfs.ha.namenodes.ns": "a", "dfs.namenode.rpc-address.ns.a": nn1})
		if got, err := c.NameNodes(authority); len(got) != 1 || got[0] != nn1 {
			t.Errorf("%s: got %v, %v", class, got, err)
		}
	}
}

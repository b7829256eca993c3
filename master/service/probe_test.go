package service

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/yarnam/yarnam/rpc"
)

// A proxied connection has the proxy for its peer.
type proxied struct{ net.Conn }

func (proxied) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1080} }

func TestOwnDialKeepsGettingTheReplicasAddress(t *testing.T) {
	t.Parallel()
	var dialed []string
	dialer, err := rpc.NewDialer(rpc.Options{
		Getenv: func(string) string { return "" },
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			dialed = append(dialed, address)
			conn, peer := net.Pipe()
			return proxied{conn}, peer.Close()
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	p := prober{Probe: TCP("main"), dialer: dialer, timeout: time.Minute}
	want := []string{"node1:12000", "node1:12000", "node2:12000", "node2:12000"}
	for _, address := range want {
		if err := p.probe(t.Context(), Replica{Addresses: map[string]string{"main": address}}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(dialed, want) {
		t.Errorf("dialed %v, want %v", dialed, want)
	}
}

package resourcemanager

import (
	"context"
	"errors"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/rpc"
)

// If the next run heard a heartbeat that was meant for the last, it would take the node for rebooted.
func TestACallDoesNotOutliveItsConnection(t *testing.T) {
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	m, err := New(Options{Dialer: d})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	call := &ipc.Call{Method: "getNewApplication", User: "dana"}
	methods := map[string]method{call.Method: bind(m.getNewApplication)}
	connection, cut := context.WithCancel(t.Context())
	defer cut()

	if _, err := m.handle(connection, 0, methods, call); err != nil {
		t.Fatal(err)
	}
	cut()
	if _, err := m.handle(connection, 0, methods, call); !errors.Is(err, ipc.ErrHangUp) || m.lastApplication != 1 {
		t.Errorf("got %v, and %d ids are given out; want a hang-up, and 1", err, m.lastApplication)
	}
}

package network

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// connect returns both ends of a new connection, and the address dialled.
func connect(t *testing.T, m *Memory, dial DialFunc) (client, server net.Conn, address string) {
	t.Helper()
	l, err := m.Listen("host:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	if client, err = dial(t.Context(), "tcp", l.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = l.Accept(); err != nil {
		t.Fatal(err)
	}
	return client, server, l.Addr().String()
}

func TestDeadlineOnVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Memory
		client, _, _ := connect(t, &m, m.Dial)
		start := time.Now()
		_ = client.SetDeadline(start.Add(time.Hour))
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != time.Hour {
			t.Errorf("Read = %v after %v, want a time-out after an hour", err, time.Since(start))
		}
		if _, err := client.Write([]byte("x")); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Write = %v, want a time-out", err)
		}
	})
}

func TestAddressBelongsToOneListener(t *testing.T) {
	var m Memory
	l, err := m.Listen("rm:8032")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := m.Listen("rm:8032"); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("second Listen = %v, want the address in use", err)
	}
	_ = l.Close()
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept after Close = %v", err)
	}
	if _, err := m.Dial(t.Context(), "tcp", "rm:8032"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("Dial after Close = %v, want a refusal", err)
	}
}

func TestCutDeliversOnlyWhatWasWrittenBefore(t *testing.T) {
	var m Memory
	link := NewLink(m.Dial, nil)
	client, server, address := connect(t, &m, link.Dial)
	if _, err := client.Write([]byte("before")); err != nil {
		t.Fatal(err)
	}
	link.Cut()
	if _, err := client.Write([]byte("after")); err == nil {
		t.Error("Write succeeded on a cut link")
	}
	if got, err := io.ReadAll(server); string(got) != "before" || err != nil {
		t.Errorf("the server read %q, %v", got, err)
	}
	if _, err := link.Dial(t.Context(), "tcp", address); !errors.Is(err, syscall.ENETDOWN) {
		t.Errorf("Dial on a cut link = %v", err)
	}
}

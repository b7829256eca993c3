//go:build hadoop && long

package ha_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestJobOutlivesRestarts(t *testing.T) {
	j := newJob(t, plainCluster())
	j.submit()
	j.runThroughOutages()
}

// scissors open connections, and cut them all.
type scissors struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (s *scissors) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conns = append(s.conns, conn)
	}
	return conn, err
}

func (s *scissors) cutEvery(ctx context.Context, interval time.Duration) {
	for ; ctx.Err() == nil; time.Sleep(interval) {
		s.mu.Lock()
		for _, conn := range s.conns {
			_ = conn.Close()
		}
		s.conns = nil
		s.mu.Unlock()
	}
}

func TestMasterOutlivesKeyRolls(t *testing.T) {
	const rolls = 3
	env := scenario.OnHadoop(t, hastyCluster())
	activations := func() int { // the fewer of the AM's keys and the nodes'
		log := env.Hadoop.Log(t, hadoop.RM1)
		const event = ": Activating next master key"
		return min(strings.Count(log, "AMRMTokenSecretManager"+event), strings.Count(log, "NMTokenSecretManagerInRM"+event))
	}
	var s scissors
	a := openAM(t, env, rpc.Options{Dial: s.dial})
	firstToken, _ := a.Dialer().Credentials().Token(records.AMRMToken, "")
	// Its node gets no more grants until the end, and so no newer NM token.
	service := a.startService(hadoop.NM(1))
	go s.cutEvery(a.ctx, 700*time.Millisecond)

	for want := activations() + rolls; activations() < want; {
		scenario.Must(t, master.WaitAll(a.ctx, a.start(hadoop.NM(2), "sleep 1", nil)))
	}
	scenario.Must(t, service.Stop(a.ctx))
	scenario.Must(t, master.WaitAll(a.ctx, a.start(hadoop.NM(1), "true", nil), a.start(hadoop.NM(2), "true", nil)))

	if err := heartbeatWith(t, a.Dialer(), firstToken); !errors.Is(err, rpc.ErrInvalidToken) {
		t.Errorf("the first token should be dead, but a call with it gave %v", err)
	}
	a.finish(service)
}

func heartbeatWith(t *testing.T, d *rpc.Dialer, token records.Token) error {
	t.Helper()
	creds := rpc.NewCredentials("")
	creds.AddToken(token)
	scheduler, err := d.ResourceManager(conf.SchedulerPort)
	scenario.Must(t, err)
	c := d.WithCredentials(creds).Client(scheduler)
	defer c.Close()
	return c.Call(scenario.Context(t), "allocate", &pb.AllocateRequest{}, &pb.AllocateResponse{})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/test/soak"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/records"
)

const (
	itemsInMap = 20
	// keptMaps is how many finished maps stay unforgotten. Each attempt loops over them anew.
	keptMaps = 2
	// itemTime is too long for items to wait at a worker, which might begin them after it was given up.
	itemTime     = 400 * time.Millisecond
	upgradePause = 20 * time.Second
)

// reside is the life of a worker or a replica.
func (j job) reside() error {
	e := soak.Entry{Event: soak.MovedIn, Task: os.Getenv(master.EnvTask), Container: j.container.String(), PID: os.Getpid(), Note: soak.Replica}
	if os.Getenv(pool.EnvPool) != "" {
		e.Note = soak.Worker
		j.note(e)
		return pool.Worker{Funcs: pool.Funcs{j.square()}}.Run(context.Background(), nil, "")
	}
	j.note(e)
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv(master.EnvHost), os.Getenv("PORT_main")))
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			_ = conn.Close() // it was a probe
		}
	}
	return err
}

func (j job) square() pool.Function[int, int] {
	return pool.Func("square", func(ctx context.Context, n int) (int, error) {
		j.note(soak.Entry{Event: soak.Ran, Task: pool.TryOf(ctx).Name, Item: n, Container: j.container.String()})
		return n * n, sleep(ctx, itemTime)
	})
}

// runPool runs numbered maps, one after another. Under "maps" it keeps the first that is not forgotten.
func (j job) runPool(ctx context.Context, m *master.Master) error {
	self, err := m.Self(j.dir)
	if err != nil {
		return err
	}
	p, err := pool.Start(ctx, m, pool.Spec{Min: soak.Residents, Slots: 2, Launch: self, NoProgress: true})
	if err != nil {
		return err
	}
	value, _ := m.Get("maps")
	first, _ := strconv.Atoi(string(value)) // 0 if there is none
	for n := first; !j.told(soak.DrainFile); n++ {
		if err := errors.Join(p.Forget(ctx, fmt.Sprint("map-", first-1)), j.runMap(ctx, p, fmt.Sprint("map-", n))); err != nil {
			return err
		}
		if n-first >= keptMaps {
			first++
			if err := m.Put(ctx, "maps", []byte(strconv.Itoa(first))); err != nil {
				return err
			}
		}
	}
	return p.Stop(ctx)
}

func (j job) runMap(ctx context.Context, p *pool.Pool, name string) error {
	numbers := func(yield func(int) bool) {
		for n := 0; n < itemsInMap && yield(n); n++ {
		}
	}
	for r, err := range j.square().With(pool.Options{Name: name, Unordered: true}).Map(ctx, p, numbers) {
		e := soak.Entry{Event: soak.Yielded, Task: name, Item: r.Index, Note: strconv.Itoa(r.Value)}
		if _, ok := errors.AsType[*pool.ItemError](err); ok {
			e.Note = err.Error()
		} else if err != nil {
			return err
		}
		j.note(e)
	}
	return nil
}

// runService keeps a service, and upgrades it now and then.
func (j job) runService(ctx context.Context, m *master.Master) error {
	self, err := m.Self(j.dir)
	if err != nil {
		return err
	}
	s, err := service.Start(ctx, m, service.Spec{
		Name: "web", Replicas: soak.Residents, Launch: self, Ports: []string{"main"},
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
		Probing: service.Probing{Interval: time.Second},
		// A process that dies with its node can look like a failure of its own.
		Restart: service.Restart{MaxBackoff: 2 * time.Second, CrashLoop: 20},
	})
	if err != nil {
		return err
	}
	for whole := time.Duration(0); !j.told(soak.DrainFile); whole += time.Second {
		if err := s.WaitReady(ctx); err != nil {
			return err
		}
		var tasks []string
		for _, r := range s.Lookup() {
			tasks = append(tasks, r.Task)
		}
		if len(tasks) == soak.Residents {
			j.note(soak.Entry{Event: soak.Served, Note: strings.Join(tasks, " ")})
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
		if whole >= upgradePause {
			if whole, err = 0, s.Upgrade(ctx, time.Now().Format(time.TimeOnly)); err != nil {
				return err
			}
		}
	}
	return s.Stop(ctx)
}

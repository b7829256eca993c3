package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/yarnam/yarnam/examples/internal/httpjson"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// resultKey is where the change log keeps the chief's result.
const resultKey = "result"

// A greeting is what a member tells the master once it listens.
type greeting struct {
	Name, Generation, Address string
}

// A coordinator answers the members. It keeps what they say in the change log,
// so that the next attempt can answer in its place.
type coordinator struct {
	m       *master.Master
	members []string
}

func runMaster(ctx context.Context, j job) error {
	return master.Run(ctx, master.Options{}, func(ctx context.Context, m *master.Master) error {
		listener, err := m.Listen(ctx) // admits only holders of the application's secret
		if err != nil {
			return err
		}
		c := coordinator{m, j.members}
		mux := http.NewServeMux()
		mux.Handle("POST /join", httpjson.Handler(c.join))
		mux.Handle("POST /result", httpjson.Handler(c.keep))
		go func() { _ = http.Serve(listener, mux) }() // it ends with the master
		return c.train(ctx)
	})
}

// train runs the group to its end, and checks the result.
func (c coordinator) train(ctx context.Context) error {
	self, err := c.m.Self(os.Args[1:]...)
	if err != nil {
		return err
	}
	spec := master.GroupSpec{Name: "training", Retry: master.Retry{Failures: 3}}
	for _, name := range c.members {
		spec.Members = append(spec.Members, master.Member{
			Name:    name,
			Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
			Launch:  self,
		})
	}
	group, err := c.m.StartGroup(ctx, spec)
	if err != nil {
		return err
	}
	if err := group.Wait(ctx); err != nil {
		return err
	}

	var result line
	text, _ := c.m.Get(resultKey) // the chief succeeds only once it is there
	if err := json.Unmarshal(text, &result); err != nil {
		return err
	}
	if err := result.check(); err != nil {
		return err
	}
	return c.m.Finish(ctx, records.FinalSucceeded,
		fmt.Sprintf("%v, by %d members in generation %d", result, len(c.members), group.Generation()))
}

// join notes a member's address, and returns those of all members by rank once
// the whole generation has joined. YARN allots no ports, and any that the master
// chose might be taken, so each member opens its own first.
func (c coordinator) join(ctx context.Context, g greeting) (peers []string, _ error) {
	key := func(name string) string { return "address/" + g.Generation + "/" + name }
	if err := c.m.Put(ctx, key(g.Name), []byte(g.Address)); err != nil {
		return nil, err
	}
	for len(peers) < len(c.members) {
		if address, ok := c.m.Get(key(c.members[len(peers)])); ok {
			peers = append(peers, string(address))
			continue
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return peers, nil
}

func (c coordinator) keep(ctx context.Context, result json.RawMessage) (httpjson.None, error) {
	return httpjson.None{}, c.m.Put(ctx, resultKey, result)
}

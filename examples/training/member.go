package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	"github.com/yarnam/yarnam/examples/internal/httpjson"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/rm"
)

// A member is the chief or a worker, in one generation of the group.
type member struct {
	name, generation string
	rank             int
	dies             bool
	private          *tls.Config // for both ends of a connection between members

	peers []string    // the addresses of all members by rank, its own included
	inbox []chan line // their gradients, by rank
}

func runMember(ctx context.Context, j job) error {
	client, err := rm.New(nil)
	if err != nil {
		return err
	}
	defer client.Close()
	app, err := client.Current()
	if err != nil {
		return err
	}
	am, err := app.FindAM(ctx)
	if err != nil {
		return err
	}
	// Members prove to each other that they hold the application's secret.
	return newMember(j, am.Secret.TLSConfig()).run(ctx, app.HTTPClient())
}

func newMember(j job, private *tls.Config) *member {
	m := &member{name: os.Getenv(master.EnvTask), generation: os.Getenv(master.EnvTry), private: private}
	m.rank = slices.Index(j.members, m.name)
	m.dies = m.name == j.crash && m.generation == "1"
	for range j.members {
		m.inbox = append(m.inbox, make(chan line, 2)) // a peer is at most one step ahead
	}
	return m
}

// run joins the group and trains. The HTTP client follows the master through its restarts.
func (m *member) run(ctx context.Context, am *http.Client) error {
	host := os.Getenv(master.EnvHost)
	listener, err := tls.Listen("tcp", net.JoinHostPort(host, "0"), m.private) // any free port, as members may share a host
	if err != nil {
		return err
	}
	server := &http.Server{Handler: m.receiver()}
	go func() { _ = server.Serve(listener) }()  // it ends with Shutdown
	defer func() { _ = server.Shutdown(ctx) }() // which lets the last replies out

	address := net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	m.peers, err = httpjson.Insist[[]string](ctx, am, "http://am/join", greeting{m.name, m.generation, address})
	if err != nil {
		return err
	}
	fmt.Printf("%s is at %s in generation %s, among %v\n", m.name, address, m.generation, m.peers)

	model, err := m.fit(ctx)
	if err != nil {
		return err
	}
	fmt.Println(m.name, "has found", model)
	if m.rank == 0 {
		_, err = httpjson.Insist[httpjson.None](ctx, am, "http://am/result", model)
	}
	return err
}

// gradientPath has the generation in it, so that a straggler of an earlier one
// is refused.
func (m *member) gradientPath(sender int) string {
	return fmt.Sprintf("/gradient/%s/%d", m.generation, sender)
}

func (m *member) receiver() http.Handler {
	mux := http.NewServeMux()
	for sender, inbox := range m.inbox {
		mux.Handle("POST "+m.gradientPath(sender), httpjson.Handler(func(_ context.Context, g line) (httpjson.None, error) {
			inbox <- g
			return httpjson.None{}, nil
		}))
	}
	return mux
}

// fit runs gradient descent in step with the peers. It need not watch for their
// death: the master then stops this member too.
func (m *member) fit(ctx context.Context) (model line, _ error) {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: m.private}}
	for step := range steps {
		if m.dies && step == steps/2 {
			return model, errors.New("dying, as -crash asks")
		}
		g := model.gradient(m.rank, len(m.peers))
		for _, peer := range m.peers {
			if _, err := httpjson.Call[httpjson.None](ctx, client, "https://"+peer+m.gradientPath(m.rank), g); err != nil {
				return model, err
			}
		}
		for _, inbox := range m.inbox {
			model = model.descend(<-inbox)
		}
	}
	return model, nil
}

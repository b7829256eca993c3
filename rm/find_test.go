package rm_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// openMaster submits an unmanaged application, and opens its master.
func openMaster(t *testing.T, client *rm.Client, opts master.Options) (*rm.Application, *master.Master) {
	t.Helper()
	app, err := client.Submit(t.Context(), rm.Spec{Unmanaged: true, NoChangeLog: true})
	must(t, err)
	opts.Dialer, err = app.Dialer(t.Context())
	must(t, err)
	m, err := master.Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return app, m
}

func wantFailure(t *testing.T, err, target error, text string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, target, text)
	}
}

func TestWaitingForAnAMEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient(t, yarntest.New(t, yarntest.Options{InMemory: true}).Dialer())
		app, m := openMaster(t, client, master.Options{Host: "am"})
		briefly := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			t.Cleanup(cancel)
			return ctx
		}
		_, err := app.FindAM(briefly())
		wantFailure(t, err, context.DeadlineExceeded, "has published no address")
		wantFailure(t, m.Publish(t.Context(), 0), nil, "0 is not a port")
		must(t, m.Publish(t.Context(), 4711))
		_, err = app.DialAM(briefly())
		wantFailure(t, err, context.DeadlineExceeded, "attempt 1 at am:4711")
		_, err = client.Current()
		wantFailure(t, err, rpc.ErrNoCredentials, "belongs to no application")

		time.AfterFunc(time.Second, func() { _ = app.Kill(t.Context()) })
		_, err = app.DialAM(briefly())
		wantFailure(t, err, rm.ErrEnded, "KILLED")
		must(t, app.Cleanup(t.Context()))
		_, err = client.Attach(app.ID()).FindAM(briefly())
		wantFailure(t, err, rm.ErrEnded, "KILLED")
	})
}

func TestAnAbandonedRequestStopsLooking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := yarntest.New(t, yarntest.Options{InMemory: true})
		app, _ := openMaster(t, newClient(t, cluster.Dialer()), master.Options{Host: "am"})
		web := app.HTTPClient()
		web.Timeout = time.Second
		_, err := web.Get("http://am/") //nolint:bodyclose // There is none.
		wantFailure(t, err, context.DeadlineExceeded, "")
		synctest.Wait()
		cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method == "getApplicationReport" {
				t.Error("the look-up goes on")
			}
			return nil
		})
		time.Sleep(5 * time.Second)
	})
}

func TestAClientOfTheAMHearsOfTheEndAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app, m := openMaster(t, newClient(t, yarntest.New(t, yarntest.Options{InMemory: true}).Dialer()), master.Options{Host: "am"})
		server, err := m.Server(t.Context())
		must(t, err)
		must(t, server.Handle("/empty", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
		reply, err := app.Server().HTTPClient().Get("http://am/empty")
		must(t, err)
		must(t, reply.Body.Close())

		finished := make(chan time.Time, 1)
		time.AfterFunc(25*time.Second+7*time.Millisecond, func() { // when polls are a second apart
			_ = m.Finish(t.Context(), records.FinalSucceeded, "") // Wait sees how that went
			finished <- time.Now()
		})
		report, err := app.Wait(t.Context())
		must(t, errors.Join(err, report.Err()))
		if late := time.Since(<-finished); late > 20*time.Millisecond { // on virtual time
			t.Errorf("Wait returned %v after the finish", late)
		}
	})
}

func TestDialAMRefusesAPlainPort(t *testing.T) {
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	app, _ := openMaster(t, newClient(t, yarntest.New(t, yarntest.Options{}).Dialer()), master.Options{Port: plain.Listener.Addr().(*net.TCPAddr).Port})
	if am, err := app.FindAM(t.Context()); err != nil || am.Address != plain.Listener.Addr().String() {
		t.Errorf("found %v, %v", am, err)
	}
	_, err := app.DialAM(t.Context())
	wantFailure(t, err, nil, "not a listener from master.Master.Listen")
}

// A task under Kerberos has only the files to go by.
func TestFindingWithoutTheResourceManager(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	creds := rpc.NewCredentials("alice")
	creds.AddToken(rendezvous.NewToken(records.ApplicationID{ClusterTimestamp: 1, ID: 1}, dir))
	secret, err := creds.AppSecret()
	must(t, err)
	serve := func(secret rpc.AppSecret, text string) string {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }))
		server.TLS, server.Config.ErrorLog = secret.TLSConfig(), log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	stranger, successor := serve(rpc.AppSecret{}, "a stranger"), serve(secret, "attempt 10")

	var files *dfs.FS
	d, err := rpc.NewDialer(rpc.Options{
		Config:      conf.New(map[string]string{"hadoop.security.authentication": "kerberos", "yarn.resourcemanager.hostname": "rm.invalid"}),
		Credentials: creds,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address == stranger { // the next attempt publishes only once the task has tried the old port
				must(t, rendezvous.Address.Publish(ctx, files, dir, 10, successor))
			} else if address != successor {
				t.Errorf("the task dials %s", address)
				return nil, errUnplugged
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	})
	must(t, err)
	files, err = dfs.New(d)
	must(t, err)
	defer files.Close()
	must(t, rendezvous.Address.Publish(ctx, files, dir, 9, stranger))
	app, err := newClient(t, d).Current()
	must(t, err)

	web := app.HTTPClient()
	defer web.CloseIdleConnections()
	response, err := web.Get("http://am/")
	must(t, err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != "attempt 10" {
		t.Errorf("the answer is %q, %v", body, err)
	}
	must(t, rendezvous.Address.Publish(ctx, files, dir, 9, stranger)) // as an attempt that was paused might
	if am, err := app.FindAM(ctx); err != nil || am.Attempt != 10 || am.Address != successor {
		t.Errorf("found %v, %v", am, err)
	}
	must(t, os.RemoveAll(dir))
	_, err = app.FindAM(ctx)
	wantFailure(t, err, rm.ErrEnded, "is gone")
}

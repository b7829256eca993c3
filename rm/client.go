package rm

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/auth/rmservice"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/nmweb"
	"github.com/yarnam/yarnam/rpc"
)

// A Client talks to one cluster's ResourceManagers. It is safe for concurrent use.
type Client struct {
	dialer    *rpc.Dialer
	rpc       *rpc.Client
	fs        *dfs.FS
	addresses []string

	web  func() *nmweb.Client // made on first use
	open context.Context      // ends at Close
	shut context.CancelFunc
}

// New returns a client of the ResourceManagers in d's site files. A nil d finds
// those and the credentials in the environment, as [rpc.NewDialer] does. New
// dials nothing until the first call.
//
// A call outlasts an outage of yarn.resourcemanager.connect.max-wait.ms. Where
// the site leaves that at Hadoop's 15 minutes, a client that has never had an
// answer gives up after 30 seconds.
func New(d *rpc.Dialer) (*Client, error) {
	if d == nil {
		var err error
		if d, err = rpc.NewDialer(rpc.Options{}); err != nil {
			return nil, fmt.Errorf("rm: %w", err)
		}
	}
	service, err := rmservice.ForClients(d)
	if err != nil {
		return nil, fmt.Errorf("rm: %w", err)
	}
	fs, err := dfs.New(d)
	if err != nil {
		return nil, fmt.Errorf("rm: %w", err)
	}
	c := &Client{dialer: d, fs: fs, addresses: service.Addresses}
	c.web = sync.OnceValue(func() *nmweb.Client { return nmweb.New(d) })
	c.open, c.shut = context.WithCancel(context.Background())
	c.rpc = d.Client(service)
	return c, nil
}

// Close ends the client's connections. Calls in progress and later ones, those
// of its applications too, fail with [rpc.ErrClosed]. The applications keep
// running. Close may be repeated.
func (c *Client) Close() error {
	c.shut()
	c.web().Close()
	return errors.Join(c.rpc.Close(), c.fs.Close())
}

// Attach returns a handle on an application that was submitted earlier, by any
// program. It does no I/O. If the ResourceManager does not know the id, the
// handle's methods fail with [rpc.ErrApplicationNotFound]. It looks for the
// application's files in each place that [Spec.StagingDir] may default to.
func (c *Client) Attach(id records.ApplicationID) *Application { return c.AttachIn(id, "") }

// AttachIn is [Client.Attach] for an application that was submitted with a
// [Spec.StagingDir], which the ResourceManager does not know.
func (c *Client) AttachIn(id records.ApplicationID, stagingDir string) *Application {
	return &Application{client: c, id: id, root: stagingDir, hangUps: &hangUps{}}
}

func (c *Client) call(ctx context.Context, method string, request, response proto.Message) error {
	return c.rpc.Call(ctx, method, request, response)
}

package amrm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

var errNoDialer = errors.New("amrm: the dialer is nil; make one with rpc.NewDialer, and share it with package nm")

// A Registration is what the ResourceManager told the attempt when it registered.
type Registration struct {
	Attempt records.AttemptID
	// SurvivorsUnknown says that the reply was lost, which the ResourceManager
	// does not repeat. Beside it only Attempt is set then.
	SurvivorsUnknown bool
	// Survivors are the running containers of earlier attempts. Each ends with a [Completed].
	Survivors []records.Container
	Queue     string
	ACLs      records.ACLs
	// ResourceTypes names what the cluster counts beside memory and vcores.
	ResourceTypes []string
	// Profiles has the cluster's resource profiles, by name.
	Profiles map[string]records.Resource
	// ClientKey is the master key of the tokens that a secure cluster gives the
	// application's clients.
	ClientKey records.Secret
}

// Register registers the attempt whose AMRM token is in the dialer's credentials,
// and starts to heartbeat. It outlasts an outage of the ResourceManager as the
// site's settings say. ctx governs the registration alone; [Client.Close] ends the client.
//
// New AMRM and NM tokens are put in the dialer's credentials, each before the
// event that needs it.
func Register(ctx context.Context, d *rpc.Dialer, o Options) (*Client, error) {
	if d == nil {
		return nil, errNoDialer
	}
	config, err := o.tableConfig(d.Config())
	if err != nil {
		return nil, err
	}
	if config.Attempt, err = attemptOf(d.Credentials()); err != nil {
		return nil, err
	}
	c := newClient(d, o)
	if c.nodes == nil {
		if c.nodes, err = nm.New(d, nm.Options{}); err != nil {
			return nil, err
		}
	}
	first, err := c.connect(ctx, config.Attempt)
	if err != nil {
		c.closeLookups()
		return nil, fatal(err)
	}
	reply := first.registered
	reg := registrationFromPB(reply, d.Config())
	c.table = asks.New(time.Now(), config, reg)
	c.registration = Registration{Attempt: config.Attempt, SurvivorsUnknown: true}
	if !reg.Lost {
		c.registration = Registration{
			Attempt: config.Attempt, Survivors: reg.Survivors,
			Queue: reply.GetQueue(), ACLs: convert.ACLsFromPB(reply.GetApplication_ACLs()),
			ResourceTypes: reg.Types, Profiles: reg.Profiles, ClientKey: reply.GetClientToAmTokenMasterKey(),
		}
		c.registered, reply.ContainersFromPreviousAttempts, reply.NmTokensFromPreviousAttempts = reply, nil, nil
	}
	c.log.Info("registered", zap.Stringer("attempt", config.Attempt), zap.Int("survivors", len(reg.Survivors)), zap.Bool("replyLost", reg.Lost))
	c.ctx, c.cancel = context.WithCancel(callback.Background(ctx))
	if first.repeated != nil {
		c.table.TakeOver(first.responseID)
		c.accept(first.repeated, false)
	}
	c.running.Go(c.run)
	c.running.Go(c.keepTime)
	return c, nil
}

// Registration returns what the ResourceManager said at first. The caller must not modify it.
func (c *Client) Registration() Registration { return c.registration }

// Format prints the client as its attempt, and so keeps the tokens in it out of any output.
func (c *Client) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprint(f, "amrm client of ", c.registration.Attempt)
}

func attemptOf(creds *rpc.Credentials) (records.AttemptID, error) {
	token, ok := creds.Token(records.AMRMToken, "")
	if !ok {
		return records.AttemptID{}, fmt.Errorf("amrm: %w: there is no AMRM token; run in the container that YARN starts "+
			"for the master, or use the dialer of an unmanaged application", rpc.ErrNoCredentials)
	}
	var id pb.AMRMTokenIdentifier
	if err := proto.Unmarshal(token.Identifier, &id); err != nil || id.GetAppAttemptId() == nil {
		return records.AttemptID{}, errors.New("amrm: the AMRM token is damaged: it names no attempt")
	}
	return convert.AttemptIDFromPB(id.GetAppAttemptId()), nil
}

func newClient(d *rpc.Dialer, o Options) *Client {
	o.Host = cmp.Or(o.Host, d.Getenv("NM_HOST"))
	return &Client{
		dialer: d, log: d.Logger().Named("amrm"), options: o,
		clientPort: newClientPort(d),
		done:       make(chan struct{}), arrived: make(chan struct{}, 1),
		changed: make(chan struct{}, 1), rearm: make(chan struct{}, 1), handedOver: make(chan struct{}),
		nodes: o.NodeClient, nodesAsked: make(chan struct{}, maxNodesAsked),
		asks: map[*asks.Ask]*Ask{}, names: convert.Names{}, trackingURL: o.TrackingURL,
	}
}

func (c *Client) disconnect() {
	_ = c.scheduler.Close() // never fails
	c.closeLookups()
}

func (c *Client) closeLookups() {
	if c.clientPort.close(); c.options.NodeClient == nil {
		_ = c.nodes.Close() // never fails
	}
}

// register returns the RM's reply, or nil if a call whose reply was lost has
// registered the attempt.
func (c *Client) register(ctx context.Context) (*pb.RegisterApplicationMasterResponse, error) {
	// Under Federation every registration must equal the first. Heartbeats carry the latest tracking URL.
	request := &pb.RegisterApplicationMasterRequest{
		Host: &c.options.Host, RpcPort: new(int32(cmp.Or(c.options.Port, -1))), TrackingUrl: &c.options.TrackingURL,
	}
	reply := &pb.RegisterApplicationMasterResponse{}
	repeated, err := c.call(ctx, "registerApplicationMaster", request, reply)
	switch {
	case repeated && remoteSays(err, "already registered"):
		return nil, nil //nolint:nilnil // as documented
	case err != nil:
		return nil, err
	}
	c.storeNodeTokens(reply.GetNmTokensFromPreviousAttempts())
	return reply, nil
}

func (c *Client) storeNodeTokens(tokens []*pb.NMToken) {
	for _, m := range tokens {
		token := convert.TokenFromPB(m.GetToken())
		token.Kind, token.Service = records.NMToken, convert.NodeIDFromPB(m.GetNodeId()).String()
		c.dialer.Credentials().AddToken(token)
	}
}

func registrationFromPB(m *pb.RegisterApplicationMasterResponse, site *conf.Config) asks.Registration {
	if m == nil {
		return asks.Registration{Lost: true, Types: site.Strings("yarn.resource-types")}
	}
	reg := asks.Registration{
		Survivors:   convert.All(m.GetContainersFromPreviousAttempts(), convert.ContainerFromPB),
		Maximum:     convert.ResourceFromPB(m.GetMaximumCapability()),
		CountsCores: slices.Contains(m.GetSchedulerResourceTypes(), pb.SchedulerResourceTypes_CPU),
		Profiles:    map[string]records.Resource{},
	}
	for _, t := range m.GetResourceTypes() {
		if name := t.GetName(); name != "memory-mb" && name != "vcores" {
			reg.Types = append(reg.Types, name)
		}
	}
	for _, p := range m.GetResourceProfiles().GetResourceProfilesMap() {
		reg.Profiles[p.GetName()] = convert.ResourceFromPB(p.GetResources())
	}
	return reg
}

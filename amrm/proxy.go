package amrm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A node that runs an AMRMProxy replaces the token of each master that it starts by one of its
// own, which the ResourceManager refuses.
const (
	proxyEnabledKey = "yarn.nodemanager.amrmproxy.enabled"
	distributedKey  = "yarn.nodemanager.distributed-scheduling.enabled" // implies the proxy
	proxyAddressKey = "yarn.nodemanager.amrmproxy.address"
	proxyPort       = "8049"
)

// connect registers with the server that has issued the attempt's token, and keeps that client.
//
// The settings say only which of the two to call first. A container need not see the files that its
// NodeManager runs on, and under Federation a node proxies only what a Router has submitted.
func (c *Client) connect(ctx context.Context, attempt records.AttemptID) (opening, error) {
	first, err := c.dialer.ResourceManager(conf.SchedulerPort)
	if err != nil {
		return opening{}, err
	}
	second, onNode := nodeProxy(c.dialer, first, attempt)
	if site := c.dialer.Config(); onNode && (site.Bool(proxyEnabledKey, false) || site.Bool(distributedKey, false)) {
		first, second = second, first
	} else {
		second.Retry.OutageLimit = 0 // most nodes have no proxy to wait for
	}
	reply, err := c.registerAt(ctx, first)
	if !onNode || !errors.Is(err, rpc.ErrInvalidToken) {
		return reply, err
	}
	reply, secondErr := c.registerAt(ctx, second)
	if secondErr == nil {
		return reply, nil
	}
	return opening{}, fmt.Errorf("%w; and the other server that may have issued it (see %s) says: %s", err, proxyAddressKey, secondErr.Error())
}

func (c *Client) registerAt(ctx context.Context, service rpc.Service) (opening, error) {
	c.scheduler = c.dialer.Client(service)
	reply, err := c.open(ctx)
	if err != nil {
		_ = c.scheduler.Close() // never fails
	}
	return reply, err
}

// nodeProxy returns the scheduler's service at the AMRMProxy's address. It reports false for a master
// that no node has started, as an unmanaged one in another application's container.
func nodeProxy(d *rpc.Dialer, scheduler rpc.Service, attempt records.AttemptID) (rpc.Service, bool) {
	container, err := records.ParseContainerID(d.Getenv("CONTAINER_ID"))
	if err != nil || container.Attempt != attempt || d.Getenv("NM_HOST") == "" {
		return rpc.Service{}, false
	}
	host, port, err := net.SplitHostPort(d.Config().Get(proxyAddressKey))
	if err != nil {
		host, port = d.Config().Get(proxyAddressKey), proxyPort
	}
	if host == "" || net.ParseIP(host).IsUnspecified() || strings.Contains(host, "${") {
		host = d.Getenv("NM_HOST")
	}
	scheduler.Name, scheduler.Addresses = "node's AMRMProxy", []string{net.JoinHostPort(host, port)}
	return scheduler, true
}

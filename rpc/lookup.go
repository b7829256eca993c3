package rpc

import (
	"context"
	"net"
)

// HostAddress returns the IP address by which Hadoop's own programs know a host.
// It returns the host itself if that does not resolve, or if the dialer has its
// own Dial function, in which case nothing is looked up.
func (d *Dialer) HostAddress(ctx context.Context, host string) string {
	if d.dial != nil {
		return host
	}
	address, err := resolve(ctx, net.JoinHostPort(host, "0"))
	if err != nil {
		return host
	}
	ip, _, _ := net.SplitHostPort(address) // resolve joined it
	return ip
}

//go:build !unix

package rpc

import "net"

// A probe looks at an idle socket without waiting, which this system does not offer.
type probe struct{}

func newProbe(net.Conn) *probe { return nil }

func (*probe) quiet() bool { return false }

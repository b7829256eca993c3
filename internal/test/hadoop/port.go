package hadoop

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// The ports lie below the range of ephemeral ones, so that one is still free when its daemon restarts.
const leastPort, portCount = 20000, 12000

var (
	portOffset = rand.Int64N(portCount) // keeps processes apart
	portsTried atomic.Int64
)

// FreePort returns an unused port, as for a setting in [Options.Site]. It goes through them in turn, so
// that the process does not get one again that it has yet to bind.
func FreePort() (port string) {
	for range 1000 {
		port = strconv.FormatInt(leastPort+(portOffset+portsTried.Add(1))%portCount, 10)
		if l, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port)); err == nil {
			_ = l.Close()
			break
		}
	}
	return port
}

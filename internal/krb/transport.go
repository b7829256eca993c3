package krb

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	kdcTimeout  = 3 * time.Second // for one try at one address
	maxKDCReply = 1 << 20
)

// A kdcClient makes the few exchanges that lead from a secret to one ticket.
type kdcClient struct {
	host   Host
	config *config
	secret *secret
	now    func() time.Time
	last   endpoint // answered last, so is tried first
}

type endpoint struct{ network, address string }

// send returns the first answer from a KDC of the realm. A refusal is returned
// as a [*refusal].
func (k *kdcClient) send(ctx context.Context, realm string, request []byte) ([]byte, error) {
	endpoints, err := k.endpoints(ctx, realm)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(endpoints, k.last); i > 0 {
		endpoints[0], endpoints[i] = endpoints[i], endpoints[0]
	}
	var failures []string
	for _, e := range endpoints {
		reply, err := k.sendTo(ctx, e, request)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err == nil {
			var refused messages.KRBError
			k.last = e
			if decode(reply, &refused) != nil {
				return reply, nil
			}
			err = &refusal{KRBError: refused, fromKeytab: k.secret.tgt == nil, clock: k.now()}
			if code := refused.ErrorCode; code != errorcode.KDC_ERR_SVC_UNAVAILABLE && code != errorcode.KRB_ERR_RESPONSE_TOO_BIG {
				return nil, err
			}
		}
		failures = append(failures, fmt.Sprintf("%s/%s: %v", e.network, e.address, err))
	}
	return nil, fmt.Errorf("%w for realm %s (%s): check the network, and the kdc lines in %s",
		ErrKDCUnreachable, realm, strings.Join(failures, "; "), k.config.origin())
}

// endpoints lists a realm's KDCs over TCP, which carries replies of any size,
// and then over UDP, which is all that some of them serve.
func (k *kdcClient) endpoints(ctx context.Context, realm string) ([]endpoint, error) {
	networks := []string{"tcp", "udp"}
	if k.config.setting("udp_preference_limit") == "1" {
		networks = networks[:1]
	}
	listed := k.config.all("realms", realm, "kdc")
	useDNS := len(listed) == 0 && k.config.flag("dns_lookup_kdc", k.config.flag("dns_fallback", true))
	var endpoints []endpoint
	for _, network := range networks {
		for _, kdc := range listed {
			if address, ok := kdcAddress(kdc, network); ok {
				endpoints = append(endpoints, endpoint{network, address})
			}
		}
		if useDNS {
			endpoints = append(endpoints, k.lookUp(ctx, network, realm)...)
		}
	}
	switch {
	case len(endpoints) > 0:
		return endpoints, nil
	case len(listed) > 0:
		return nil, fmt.Errorf("realm %s has only KDCs that cannot be used (%s): add one as host:port to %s",
			realm, strings.Join(listed, ", "), k.config.origin())
	}
	return nil, fmt.Errorf("no KDC is known for realm %s: add it under [realms] in %s", realm, k.config.origin())
}

// kdcAddress reads a kdc line, unless that is for another transport.
func kdcAddress(kdc, network string) (string, bool) {
	kdc = strings.TrimPrefix(strings.TrimSuffix(kdc, "*"), network+"/")
	if strings.Contains(kdc, "/") { // the other network, or a proxy's URL
		return "", false
	}
	if _, _, err := net.SplitHostPort(kdc); err == nil {
		return kdc, true
	}
	return net.JoinHostPort(strings.Trim(kdc, "[]"), "88"), true
}

func (k *kdcClient) lookUp(ctx context.Context, network, realm string) []endpoint {
	// The caller reports a realm without records, whatever the reason.
	_, records, _ := k.host.Resolver.LookupSRV(ctx, "kerberos", network, realm+".")
	var endpoints []endpoint
	for _, r := range records {
		if host := strings.TrimSuffix(r.Target, "."); host != "" {
			endpoints = append(endpoints, endpoint{network, net.JoinHostPort(host, strconv.Itoa(int(r.Port)))})
		}
	}
	return endpoints
}

func (k *kdcClient) sendTo(ctx context.Context, e endpoint, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	conn, err := k.host.Dial(ctx, e.network, e.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	exchange := exchangeStream
	if e.network == "udp" {
		exchange = exchangeDatagram
	}
	reply, err := exchange(conn, request)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("no reply in %v", kdcTimeout)
	}
	return reply, err
}

func exchangeStream(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxKDCReply {
		return nil, errors.New("the reply is not from a KDC")
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

func exchangeDatagram(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reply := make([]byte, 1<<16)
	n, err := conn.Read(reply)
	return reply[:n], err
}

package amrm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const handoverVersion = 1

// A handover is what the next client of an attempt needs, since the RM lets an attempt register only once.
// That client may be of a later release, so this is JSON whose fields never change.
type handover struct {
	Version int `json:"version"`
	// ResponseID is that of the last call, which makes the RM repeat its last reply.
	ResponseID int32 `json:"response_id"`
	// Registration is the RM's reply, with the containers that are held now for its survivors. It is
	// absent if the reply was lost.
	Registration []byte `json:"registration,omitempty"`
}

// HandOver ends the heartbeats, so that another process can go on with this attempt through [Options.Handover].
// That process also needs the dialer's tokens as they are afterwards, and must register before the attempt expires.
//
// HandOver cancels all asks, and returns once the ResourceManager knows that, however long it is out. Keep
// acknowledging completions meanwhile. From then on the client sends nothing but a [Client.Finish]. Its
// successor has the containers that it holds for survivors, and hears of each end that is not acknowledged.
func (c *Client) HandOver() (records.Secret, error) {
	c.do(func(now time.Time) {
		c.handingOver = true
		c.table.Hurry(now)
	})
	select {
	case <-c.handedOver:
	case <-c.done:
		return nil, c.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id, held := c.table.Handover()
	h := handover{Version: handoverVersion, ResponseID: id}
	if c.registered != nil {
		reply := proto.CloneOf(c.registered)
		reply.ContainersFromPreviousAttempts = convert.All(held, convert.ContainerToPB)
		var err error
		if h.Registration, err = proto.Marshal(reply); err != nil {
			return nil, fmt.Errorf("amrm: hand over: %w", err)
		}
	}
	return json.Marshal(h)
}

// withdrawAsks cancels all asks if the client is handing over, and reports whether it is. The lock is held.
func (c *Client) withdrawAsks() bool {
	if c.handingOver {
		for _, a := range c.asks {
			c.table.Cancel(a.entry)
			a.settle()
		}
	}
	return c.handingOver
}

// An opening is the RM's first word to a client.
type opening struct {
	registered *pb.RegisterApplicationMasterResponse // nil if it was lost
	// After a handover, repeated is the RM's last reply to the client before, and responseID what made it repeat that.
	repeated   *convert.AllocateReply
	responseID int32
}

// open registers or, after a handover, takes up the conversation where it was left.
func (c *Client) open(ctx context.Context) (o opening, err error) {
	if len(c.options.Handover) > 0 {
		if o, err = c.takeOver(ctx); !errors.Is(err, rpc.ErrNotRegistered) { // as it is if the RM has restarted
			return o, err
		}
	}
	reply, err := c.register(ctx)
	return opening{registered: reply}, err
}

func (c *Client) takeOver(ctx context.Context) (opening, error) {
	var h handover
	if err := json.Unmarshal(c.options.Handover, &h); err != nil || h.Version != handoverVersion {
		return opening{}, fmt.Errorf("amrm: Options.Handover is damaged, or not of version %d", handoverVersion)
	}
	o := opening{repeated: &convert.AllocateReply{}, responseID: h.ResponseID}
	if h.Registration != nil {
		o.registered = &pb.RegisterApplicationMasterResponse{}
		if err := proto.Unmarshal(h.Registration, o.registered); err != nil {
			return opening{}, fmt.Errorf("amrm: Options.Handover is damaged: %w", err)
		}
	}
	_, err := c.call(ctx, "allocate", &pb.AllocateRequest{ResponseId: &h.ResponseID}, o.repeated)
	o.repeated.Granted = nil // the last client has dealt with those
	return o, err
}

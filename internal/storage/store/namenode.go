package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/rpc"
)

const (
	// readyTimeout bounds the wait for a NameNode that is restarting, or asks us to try later.
	readyTimeout = 2 * time.Minute
)

// call sends an encoded request to the active NameNode and returns the encoded reply. Both travel as
// the unknown fields of an empty message.
func (h *HDFS) call(ctx context.Context, method string, request []byte) ([]byte, error) {
	var in, out emptypb.Empty
	in.ProtoReflect().SetUnknown(request)
	// Without high availability a site's retries last seconds. That suits a wrong address, but a
	// NameNode that we have heard from is worth waiting for while it restarts.
	transient := func(err error) bool {
		return isNotReady(err) || errors.Is(err, rpc.ErrUnavailable) && h.answered.Load()
	}
	err := Retry(ctx, readyTimeout, transient, func() error { return h.namenode.Call(ctx, method, &in, &out) })
	if err != nil {
		return nil, classify(err)
	}
	h.answered.Store(true)
	return out.ProtoReflect().GetUnknown(), nil
}

// exception returns the Java exception behind err, its class without the package.
func exception(err error) (class, message string) {
	remote, ok := errors.AsType[*rpc.RemoteError](err)
	if !ok {
		return "", ""
	}
	return strings.TrimPrefix(path.Ext(remote.Class), "."), remote.Message
}

// isNotReady reports whether the NameNode has refused a call that it will soon accept.
func isNotReady(err error) bool {
	class, message := exception(err)
	return class == "NotReplicatedYetException" ||
		class == "SafeModeException" && !strings.Contains(message, "turned on manually")
}

// classify makes the NameNode's exceptions match the errors of a local file system.
func classify(err error) error {
	var kind error
	switch class, _ := exception(err); class {
	case "FileNotFoundException":
		kind = fs.ErrNotExist
	case "FileAlreadyExistsException", "AlreadyBeingCreatedException":
		kind = fs.ErrExist
	case "AccessControlException":
		kind = fs.ErrPermission
	case "NSQuotaExceededException", "DSQuotaExceededException", "QuotaByStorageTypeExceededException":
		kind = syscall.EDQUOT
	default:
		return err
	}
	return fmt.Errorf("%w: %w", kind, err)
}

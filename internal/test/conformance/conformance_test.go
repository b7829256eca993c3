package conformance

import (
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func dialer(t *testing.T) *rpc.Dialer {
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("user")})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestLocal(t *testing.T) {
	t.Parallel()
	Run(t, Backend{"file://" + filepath.ToSlash(t.TempDir()), func(t *testing.T, hook storetest.Hook) *rpc.Dialer {
		return storetest.Dialer(dialer(t), nil, hook)
	}})
}

func TestBucketInMemory(t *testing.T) {
	t.Parallel()
	b := storetest.NewBucket()
	Run(t, Backend{"s3a://bucket/dir", func(t *testing.T, hook storetest.Hook) *rpc.Dialer {
		return storetest.BucketDialer(dialer(t), b, hook)
	}})
}

package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/storage/seam"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rpc"
)

func newDialer(t *testing.T, options rpc.Options) *rpc.Dialer {
	options.Config, options.Credentials, options.Getenv = conf.New(nil), rpc.NewCredentials("user"), func(string) string { return "" }
	d, err := rpc.NewDialer(options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func onBucket(t *testing.T, b *storetest.Bucket, hook storetest.Hook) *dfs.FS {
	files, _ := dfs.New(storetest.BucketDialer(newDialer(t, rpc.Options{}), b, hook)) // only a nil dialer can fail
	return files
}

func TestMissingDriver(t *testing.T) {
	files, _ := dfs.New(newDialer(t, rpc.Options{}))
	for name, driver := range map[string]string{"s3://b/f": "s3", "abfss://c@a.test/f": "azure", "gs://b/f": "gcs"} {
		err := files.WriteFile(t.Context(), name, nil)
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `/dfs/`+driver+`"`) || !strings.Contains(err.Error(), "yarnam.staging-dir") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestObjectsThatOthersHaveWritten(t *testing.T) {
	b := storetest.NewBucket()
	for _, key := range []string{"d/", "d/empty/", "d//unreachable", "d/../up", "d/f", "other"} {
		b.Set(key, nil)
	}
	files := onBucket(t, b, nil)
	infos, err := files.List(t.Context(), "s3a://b/d")
	want := []dfs.Info{{URL: "s3a://b/d/empty", Name: "empty", Dir: true}, {URL: "s3a://b/d/f", Name: "f"}}
	if err != nil || !slices.EqualFunc(infos, want, func(a, b dfs.Info) bool { return a.URL == b.URL && a.Name == b.Name && a.Dir == b.Dir }) {
		t.Errorf("got %v, %v", infos, err)
	}
	if infos, err := files.List(t.Context(), "s3a://b/d/empty"); err != nil || len(infos) > 0 {
		t.Errorf("an empty directory of Hadoop's has %v, %v", infos, err)
	}
	if _, err := files.Resource(t.Context(), "s3a://b/d"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a directory as a resource: %v", err)
	}
	if err := files.RemoveAll(t.Context(), "s3a://b/d"); err != nil || len(b.Objects()) != 1 {
		t.Errorf("%v, and %d objects are left", err, len(b.Objects()))
	}
}

func TestObjectReplacedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := storetest.NewBucket()
		b.Set("f", []byte("old"))
		r, err := onBucket(t, b, nil).Open(t.Context(), "s3a://b/f")
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		b.Set("f", []byte("new"))
		if got, err := io.ReadAll(r); err == nil {
			t.Errorf("read %q", got)
		}
	})
}

func TestPatienceWithAStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New("connection refused")
		files := onBucket(t, storetest.NewBucket(), func(context.Context, storetest.Op, func() error) error { return failure })
		for _, limit := range []time.Duration{6 * time.Second, 2 * time.Minute} {
			began := time.Now()
			err := files.WriteFile(t.Context(), "s3a://b/f", nil)
			if waited := time.Since(began); !errors.Is(err, failure) || waited > limit || waited < limit/2 {
				t.Errorf("got %v after %v", err, waited)
			}
			failure = &bucket.StatusError{Status: http.StatusServiceUnavailable}
		}
		time.AfterFunc(time.Second, func() { _ = files.Close() })
		if err := files.WriteFile(t.Context(), "s3a://b/f", nil); !errors.Is(err, rpc.ErrClosed) {
			t.Errorf("closed while it waits: %v", err)
		}
	})
}

func TestSilentStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, err := bucket.NewSite(newDialer(t, rpc.Options{Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, server) }()
			return client, nil
		}}), "s3a", "b")
		if err != nil {
			t.Fatal(err)
		}
		defer site.Close()
		began := time.Now()
		_, err = site.Client().Head("http://store.test/") //nolint:bodyclose // No reply comes.
		if !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != 30*time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestBucketWithoutKeysIsAWarning(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	d := newDialer(t, rpc.Options{Logger: zap.New(core)})
	if store.NewMounts(d).KeyTokens("s3a://b/f"); logs.Len() > 0 {
		t.Errorf("without a driver: %v", logs.All())
	}
	seam.Set(d, bucket.Driver(func(*bucket.Site) (bucket.Bucket, error) { return nil, bucket.Unsupported("fs.s3a.odd", "want none") }))
	if store.NewMounts(d).KeyTokens("s3a://b/f"); !strings.Contains(fmt.Sprint(logs.All()), "fs.s3a.odd") {
		t.Errorf("with settings that the driver refuses: %v", logs.All())
	}
}

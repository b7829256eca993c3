//go:build hadoop

package objects

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/conformance"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rpc"
)

// TestConformance needs no cluster.
func TestConformance(t *testing.T) {
	for name, start := range map[string]func(testing.TB) server{
		"SeaweedFS": startSeaweedFS,
		"Azurite":   func(t testing.TB) server { return startAzurite(t, hadoop.FreePort()) },
		"FakeGCS":   startFakeGCS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			conformance.Run(t, conformance.Backend{
				Dir:    s.root + "/conformance",
				Dialer: func(t *testing.T, hook storetest.Hook) *rpc.Dialer { return s.dialer(t, hook) },
			})
			t.Run("NoBucket", func(t *testing.T) {
				absent := strings.Replace(s.root, "box", "absent", 1)
				if _, err := connect(t, s).List(t.Context(), absent); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), absent) {
					t.Errorf("listing a bucket that does not exist: %v", err)
				}
			})
			if len(s.keys) > 0 {
				t.Run("WrongKey", func(t *testing.T) { testWrongKey(t, s) })
			}
		})
	}
}

func connect(t *testing.T, s server) *dfs.FS {
	files, err := dfs.New(s.dialer(t, nil))
	check(t, err)
	t.Cleanup(func() { _ = files.Close() })
	return files
}

func testWrongKey(t *testing.T, s server) {
	const wrong = "d3Jvbmcga2V5"
	keys := settings{}
	for name := range s.keys {
		keys[name] = wrong
	}
	s.keys = keys
	if err := connect(t, s).WriteFile(t.Context(), s.root+"/f", nil); !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), wrong) {
		t.Errorf("with a wrong key: %v", err)
	}
}

package nodemanager

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

func TestAFileAddedBeforeTheDirectoryIsFilledIsLinked(t *testing.T) {
	source := filepath.Join(t.TempDir(), "source")
	var launch *Launch
	run := func(ctx context.Context, l *Launch) int {
		launch = l
		return idle(ctx, l)
	}
	withNode(t, Config{Run: run, FetchEarly: true}, func(f *fixture) {
		f.must(os.WriteFile(source, []byte("arrived"), 0o600))
		info, err := os.Stat(source)
		f.must(err)
		added, err := convert.AddedFilesToPB(map[string]records.LocalResource{"late": {URL: "file://" + source, ModTime: info.ModTime()}})
		f.must(err)
		f.must(f.startNew(1))
		f.must(f.call("localize", &pb.ResourceLocalizationRequest{ContainerId: ids(1)[0], LocalResources: added}, &pb.ResourceLocalizationResponse{}))

		dir, err := launch.Dir()
		f.must(err)
		if text, err := os.ReadFile(filepath.Clean(dir + "/late")); string(text) != "arrived" {
			f.Errorf("the file has %q: %v", text, err)
		}
	})
}

package master

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// The cache must be invisible, also to a caller that changes what it was given.
func TestCommandCacheBuildsWhatEachCommandWould(t *testing.T) {
	plain, sized := launch.Exec("a").WithEnv("K", "1"), launch.JVM(launch.JVMOptions{MainClass: "Main"})
	withFile := plain.WithFile("f", records.LocalResource{URL: "file:///f"})
	var cache commandCache
	for i, c := range []struct {
		cmd launch.Command
		mb  int64
	}{
		{plain, 1024}, {launch.Exec("a").WithEnv("K", "1"), 1024}, {plain.WithEnv("K", "2"), 1024}, {plain.WithArgs("x"), 1024},
		{withFile, 1024}, {withFile, 1024}, {sized, 1024}, {sized, 4096}, {plain, 1024},
	} {
		size := records.Resource{MemoryMB: c.mb}
		want, err := c.cmd.Build(size)
		if err != nil {
			t.Fatal(err)
		}
		got, err := cache.build(cache.share(&Member{Launch: c.cmd}), size)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("command %d: %v (-want +got):\n%s", i, err, diff)
		}
		clear(got.Env)
		clear(got.Files)
	}
}

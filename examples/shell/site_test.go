package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/yarntest"
)

func TestTheClusterOfTheYarnCommandIsUsedUnlessEmbedded(t *testing.T) {
	t.Parallel()
	c, home := yarntest.New(t, yarntest.Options{Nodes: 1}), t.TempDir()
	bin, etc := filepath.Join(home, "bin"), filepath.Join(home, "etc")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Mkdir(etc, 0o700), os.Symlink(c.SiteDir(), filepath.Join(etc, "hadoop"))); err != nil {
		t.Fatal(err)
	}
	yarn := write(t, filepath.Join(bin, "yarn"), "")
	env := []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "XDG_CACHE_HOME=" + t.TempDir()}

	if output, code := shell(t, env, "-embedded", "--", "true"); code != 0 || len(c.Applications()) != 0 {
		t.Errorf("with -embedded: exit code %d, and the host's cluster has %v; output:\n%s", code, c.Applications(), output)
	}
	output, code := shell(t, env, "--", "true")
	if code != 0 || len(c.Applications()) != 1 || !strings.Contains(output, "found through the command "+yarn) {
		t.Errorf("exit code %d, and the host's cluster has %v; output:\n%s", code, c.Applications(), output)
	}
}

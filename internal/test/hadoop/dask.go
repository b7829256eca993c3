package hadoop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const daskPackages = `distributed==2026.11.0 dask==2026.11.0 click==8.5.1 cloudpickle==3.1.3 fsspec==2026.9.0 importlib_metadata==10.2.0
	jinja2==3.1.6 lazy-importer==0.1.0 locket==1.0.0 MarkupSafe==3.0.4 msgpack==1.2.4 packaging==26.4 partd==1.4.2 psutil==7.2.2
	pyyaml==6.0.5 sortedcontainers==2.4.0 tblib==3.2.2 toolz==1.2.0 tornado==6.6.2 zict==3.0.0 zipp==4.1.2`

// pruneDask leaves about a third of the environment's files. Without Hadoop's native library, a node
// starts a process to set the mode of each file that it unpacks.
const pruneDask = `set -e; cd "$1"/lib/python*/site-packages
	rm -r dask/array dask/bag dask/dataframe dask/tests tornado/test
	find . -name __pycache__ -prune -exec rm -r {} +
	find ./*.dist-info -mindepth 1 ! -name METADATA ! -name entry_points.txt -delete
	"$1"/bin/python -m compileall -q -b .
	find . -name '*.py' -delete`

// Dask returns the interpreter of a Python environment that has Dask, and an archive of that environment.
// The first call on a machine makes both in the cache, with the python3 on the PATH and its pip.
func Dask(t testing.TB) (python, archive string) {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	base, err := exec.Command("python3", "-c", "import sys; print(sys.base_prefix, sys.version)").Output()
	must(t, err)
	dir := filepath.Join(cache, "yarnam", "dask-"+digest(daskPackages, pruneDask, string(base)))
	must(t, makeOnce(dir, func(dir string) error {
		notef("fetching Dask with pip")
		env := filepath.Join(dir, "env")
		for _, args := range [][]string{
			{"python3", "-m", "venv", "--copies", "--without-pip", env},
			append([]string{"python3", "-m", "pip", "--python", filepath.Join(env, "bin", "python"), "install", "--quiet", "--no-compile"}, strings.Fields(daskPackages)...),
			{"bash", "-c", pruneDask, "bash", env},
			{"tar", "-czf", env + ".tar.gz", "-C", env, "."},
		} {
			if err := run(exec.Command(args[0], args[1:]...)); err != nil {
				return err
			}
		}
		return nil
	}))
	return filepath.Join(dir, "env", "bin", "python"), filepath.Join(dir, "env.tar.gz")
}

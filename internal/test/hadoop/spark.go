package hadoop

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// SparkVersion is the release of Spark with which the benchmark compares.
const SparkVersion = "3.5.5"

// SparkHome returns the directory of Spark, which it installs with pip the first time. It needs no cluster.
func SparkHome(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(mustInstall(t).cache, "pyspark-"+SparkVersion)
	must(t, makeOnce(dir, func(dir string) error {
		notef("fetching Spark %s with pip", SparkVersion)
		return run(exec.Command("python3", "-m", "pip", "install", "--quiet", "--no-deps", "--target", dir, "pyspark=="+SparkVersion))
	}))
	return filepath.Join(dir, "pyspark")
}

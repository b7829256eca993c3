package hadoop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Install returns a directory of the user's cache, which the command that fetch returns fills the first time. name
// should hold a version. It needs no cluster.
func Install(t testing.TB, name string, fetch func(dir string) *exec.Cmd) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "yarnam", name)
	must(t, makeOnce(dir, func(dir string) error {
		notef("fetching %s", name)
		return run(fetch(dir))
	}))
	return dir
}

// Jar fetches one Maven artifact, given as GROUP:ARTIFACT:VERSION:jar:CLASSIFIER, and returns an entry for
// [Options.NodeClassPath].
func Jar(t testing.TB, artifact string) string {
	t.Helper()
	return filepath.Join(Install(t, "jar-"+digest(artifact), func(dir string) *exec.Cmd {
		return exec.Command("mvn", "-q", "-B", "dependency:copy", "-Dartifact="+artifact, "-DoutputDirectory="+dir)
	}), "*")
}

// Jars is like [Jar] for artifacts given as GROUP:ARTIFACT:VERSION, and all that they depend on but the 642 MB
// bundle of the AWS SDK.
func Jars(t testing.TB, artifacts ...string) string {
	t.Helper()
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>yarnam</groupId><artifactId>jars</artifactId><version>1</version><dependencies>\n")
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version><exclusions><exclusion>"+
			"<groupId>software.amazon.awssdk</groupId><artifactId>bundle</artifactId></exclusion></exclusions></dependency>\n", parts[0], parts[1], parts[2])
	}
	dir := Install(t, "jars-"+digest(artifacts...), func(dir string) *exec.Cmd {
		path := filepath.Join(dir, "pom.xml")
		must(t, writeFile(path, pom.String()+"</dependencies></project>\n"))
		return exec.Command("mvn", "-q", "-B", "-f", path, "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+dir)
	})
	return filepath.Join(dir, "*")
}

// Serve runs a server that is no part of Hadoop, in a directory of its own, until the test or its process ends. It
// returns once ready has reported true. It needs no cluster.
func Serve(t testing.TB, ready func() bool, program string, args ...string) {
	t.Helper()
	dir := t.TempDir()
	warden, err := startWarden(dir)
	must(t, err)
	d := &daemon{logPath: filepath.Join(dir, "log"), ready: func(string) bool { return ready() }, command: func() *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "HADOOP_YARN_HOME=" + dir + "/"}
		cmd.Env = append(cmd.Env, noMetadata...)
		return cmd
	}}
	t.Cleanup(func() {
		must(t, warden.sweep())
		if log, err := os.ReadFile(d.logPath); err == nil && t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(program), tail(string(log)))
		}
	})
	must(t, d.launch())
	must(t, d.awaitReady())
}

// noMetadata keeps the clouds' SDKs from looking for a metadata server.
var noMetadata = []string{"AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true"}

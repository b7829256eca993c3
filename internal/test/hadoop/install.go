package hadoop

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// An installation is one Hadoop release in the user's cache, and a JDK to run it.
type installation struct {
	cache    string // shared by all releases
	dir      string
	javaHome string
	release  string // the JDK's description of itself
}

func install() (*installation, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	in := &installation{cache: filepath.Join(cache, "yarnam")}
	in.dir = filepath.Join(in.cache, "hadoop-"+Version())
	if in.javaHome, err = findJDK(in.cache); err != nil {
		return nil, err
	}
	in.release = describeJDK(in.javaHome)
	return in, in.fetch("lib",
		"common", "hdfs", "hdfs-client", "yarn-client", "yarn-server-resourcemanager", "yarn-server-nodemanager",
		"yarn-server-timelineservice", // the ResourceManager loads it even when it is off
	)
}

// makeOnce has create make path unless it exists. Other processes see the
// result whole or not at all.
func makeOnce(path string, create func(path string) error) error {
	lock, err := lockFile(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial := path + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := create(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// fetch puts parts of Hadoop, and what they depend on, into a directory of the installation.
func (in *installation) fetch(name string, artifacts ...string) error {
	return makeOnce(filepath.Join(in.dir, name), func(dir string) error { return fetchJars(dir, artifacts) })
}

func fetchJars(dir string, artifacts []string) error {
	notef("fetching Hadoop %s with Maven", Version())
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>yarnam</groupId>" +
		"<artifactId>hadooptest</artifactId><version>1</version><dependencies>\n")
	for _, artifact := range artifacts {
		fmt.Fprintf(&pom, "<dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-%s</artifactId>"+
			"<version>%s</version></dependency>\n", artifact, Version())
	}
	pom.WriteString("</dependencies></project>\n")
	path := filepath.Join(dir, "pom.xml")
	if err := writeFile(path, pom.String()); err != nil {
		return err
	}
	return run(exec.Command("mvn", "-q", "-B", "-f", path,
		"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+dir))
}

func (in *installation) jars() string { return filepath.Join(in.dir, "lib", "*") }

// java returns a JVM that is tuned to start quickly. The jars lead the class
// path because the class archive is valid only then.
func (in *installation) java(classPath []string, args ...string) *exec.Cmd {
	flags := []string{
		"-Xms128m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true",
		"-cp", strings.Join(append([]string{in.jars()}, classPath...), ":"),
	}
	if !in.isJava8() {
		flags = append(flags, "--add-opens=java.base/java.lang=ALL-UNNAMED")
	}
	if in.hasArchive() {
		flags = append(flags, "-XX:SharedArchiveFile="+in.archive(), "-Xlog:disable", "-Xlog:all=error:stderr")
	}
	return exec.Command(filepath.Join(in.javaHome, "bin", "java"), append(flags, args...)...)
}

// archive is the path of the class-data-sharing archive, which spares each JVM
// the parsing and verifying of thousands of classes.
func (in *installation) archive() string {
	return filepath.Join(in.dir, "classes-"+digest(in.javaHome, in.release)+".jsa")
}

func (in *installation) hasArchive() bool {
	_, err := os.Stat(in.archive())
	return err == nil
}

// wantsArchive reports whether an archive is yet to be built. That pays only for the release that is
// run again and again.
func (in *installation) wantsArchive() bool {
	return Version() == defaultVersion && !in.isJava8() && !in.hasArchive()
}

// buildArchive makes the archive from the lists of classes that daemons loaded.
func (in *installation) buildArchive(lists []string) error {
	var classes []string
	for _, list := range lists {
		text, err := os.ReadFile(list)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			// A killed JVM leaves half a line. Ids differ from list to list.
			if line, whole := strings.CutSuffix(line, "\n"); whole && !strings.Contains(line, " source: ") {
				name, _, _ := strings.Cut(line, " id: ")
				classes = append(classes, name)
			}
		}
	}
	slices.Sort(classes)
	// Lines about lambdas start with "@", and must follow the classes that they name.
	slices.Reverse(classes)
	return makeOnce(in.archive(), func(path string) error {
		list := in.archive() + ".list"
		if err := writeFile(list, strings.Join(slices.Compact(classes), "\n")+"\n"); err != nil {
			return err
		}
		return run(in.java(nil, "-Xshare:dump", "-XX:SharedClassListFile="+list, "-XX:SharedArchiveFile="+path))
	})
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// writeFile makes the file's directory too. The file is executable, as some
// are scripts.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o755)
}

// run runs cmd, and puts the end of its output into any error.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, tail(string(out)))
	}
	return nil
}

func tail(text string) string { return text[max(0, len(text)-6000):] }

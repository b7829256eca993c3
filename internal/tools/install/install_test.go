package install

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	library = "github.com/yarnam/yarnam"
	// placeholder stands for the clone in a page's install step.
	placeholder = "PATH/TO/CLONE"
)

func TestFromClone(t *testing.T) {
	u := newReader(t)
	u.install("README.md")
	u.wantLibraryIn(u.clone)
	u.runProgram()

	u.env = append(u.env, "HADOOP_CONF_DIR=", "YARN_CONF_DIR=", "HADOOP_HOME=")
	u.run("bin/cluster", "-none")
	if out := u.run("bin/job"); strings.Count(out, "hello from shard") != 10 || !strings.HasSuffix(out, " SUCCEEDED") {
		t.Errorf("with no cluster, the program printed:\n%s", out)
	}
}

func TestFirstAM(t *testing.T) {
	const page = "docs/first-am.md"
	u := newUser(t)
	for _, name := range []string{"main.go", "main_test.go"} {
		write(t, filepath.Join(u.dir, name), u.block(page, "go", "// "+name))
	}
	printed := strings.Split(u.install(page), "\n")
	want := strings.Split(strings.TrimSpace(u.block(page, "text", "primes")), "\n")
	printed = slices.DeleteFunc(printed, func(line string) bool { return !strings.Contains(line, "primes") })
	if slices.Sort(printed); !slices.Equal(printed, slices.Sorted(slices.Values(want))) {
		t.Errorf("the program printed %q, and the page has %q", printed, want)
	}
	if out := u.run("go", "test", "-vet=off", "-v"); !strings.Contains(out, "--- PASS") {
		t.Errorf("no test ran:\n%s", out)
	}
}

// A user has an empty directory to work in, an empty module cache, and no network.
type user struct {
	t             *testing.T
	dir, cache    string
	origin, clone string // a repository with the working tree as its one commit, and a clone of it
	dependencies  string // a proxy with the modules that the library needs
	env           []string
}

func newUser(t *testing.T) *user {
	checkout, err := filepath.Abs("../../..")
	check(t, err)
	home := t.TempDir()
	u := &user{t: t, dir: checkout, cache: home + "/cache", origin: home + "/origin.git", clone: home + "/yarnam", env: os.Environ()}
	u.run("go", "mod", "tidy", "-diff") // fetches all that a user's tidy will ask for
	u.dependencies = "file://" + u.run("go", "env", "GOMODCACHE") + "/cache/download"
	u.env = append(u.env,
		"GOMODCACHE="+u.cache, "GOPROXY="+u.dependencies, "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off",
		"GOFLAGS="+os.Getenv("GOFLAGS")+" -modcacherw -trimpath -buildvcs=false", "CGO_ENABLED=0",
		"GIT_CONFIG_GLOBAL="+home+"/gitconfig", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file")

	u.dir = home
	u.run("git", "init", "--bare", "--initial-branch=main", u.origin)
	git := []string{"git", "-C", checkout, "--git-dir", u.origin, "--work-tree", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost"}
	u.run(append(git, "add", "--all")...)
	u.run(append(git, "commit", "--message", "The working tree")...)
	u.run("git", "clone", u.origin, u.clone)

	u.dir = home + "/job"
	check(t, os.Mkdir(u.dir, 0o700))
	return u
}

// newReader returns a user who has saved the README's program in a new module.
func newReader(t *testing.T) *user {
	u := newUser(t)
	write(t, u.dir+"/main.go", u.block("README.md", "go", "package main"))
	write(t, u.dir+"/cluster/main.go", read(t, "testdata/cluster/main.go"))
	u.run("go", "mod", "init", "example.test/job")
	return u
}

// install runs a page's commands that point a module at a clone, and returns their output.
func (u *user) install(page string) string {
	u.t.Helper()
	return u.run("bash", "-euc", strings.ReplaceAll(u.block(page, "sh", placeholder), placeholder, u.clone))
}

// block returns a page's one block in a language that contains a text.
func (u *user) block(page, language, text string) string {
	u.t.Helper()
	blocks := regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(read(u.t, filepath.Join(u.clone, page)), -1)
	blocks = slices.DeleteFunc(blocks, func(b []string) bool { return !strings.Contains(b[1], text) })
	if len(blocks) != 1 {
		u.t.Fatalf("%s has %d %s blocks with %q, want 1", page, len(blocks), language, text)
	}
	return blocks[0][1]
}

func (u *user) wantLibraryIn(dir string) {
	u.t.Helper()
	if got := u.run("go", "list", "-f", "{{.Dir}}", library+"/master"); !strings.HasPrefix(got, dir+"/") {
		u.t.Fatalf("the library comes from %s, want %s", got, dir)
	}
}

func (u *user) runProgram() {
	u.t.Helper()
	u.run("go", "build", "-o", "bin/", "./...")
	u.t.Log(u.run("bin/cluster", "bin/job"))
}

func (u *user) run(args ...string) string {
	u.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(u.t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, []byte(text), 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

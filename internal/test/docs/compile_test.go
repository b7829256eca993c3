package docs

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/yarnam/yarnam"

func TestCodeCompiles(t *testing.T) {
	pages := manual(t)
	if !slices.ContainsFunc(pages[len(pages)-1].blocks, func(b block) bool { return b.language == "go" }) {
		t.Fatal("found no Go code in the README")
	}
	wantFaults(t, compile(t, pages...))
}

func TestBadCodeIsFound(t *testing.T) {
	var pages []page
	var want []string
	for name, c := range map[string]struct{ text, fault string }{
		"statements":   {"~~~go\nc := conf.New(nil)\n...\nc.Gone()\n~~~", "4: c.Gone undefined"},
		"value":        {"~~~go\nrecords.Request{Gone: 1}\n~~~", "2: unknown field Gone"},
		"declarations": {"~~~go\nfunc f() int { return ctx }\n~~~", "2: cannot use ctx"},
		"file":         {"~~~go\npackage main\n\nfunc main() { fmt.Println() }\n~~~", "4: undefined: fmt"},
		"named":        {"~~~go\n// a_test.go\npackage p\nvar a int\n~~~\n~~~go\n// b.go\npackage p\nvar b bool = a\n~~~", "9: cannot use a"},
		"given":        {"<!-- given: c *conf.Config -->\n~~~go\nc.Get(1)\n~~~", "3: cannot use 1"},
		"not-given":    {"~~~go\nc.Get(1)\n~~~", "2: undefined: c"},
		"in-a-list":    {"- One\n  ~~~go\n  gone()\n  ~~~", "3: undefined: gone"},
		"empty":        {"~~~go\n// Nothing.\n...\n~~~", "1: the block has no code"},
		"open":         {"~~~go\nvar x int", "1: the block is not closed"},
		"unmarked":     {"~~~\ngone()\n~~~", "1: name the block's language"},
		"mismarked":    {"~~~golang\nx := 1\n~~~", "1: this looks like Go"},
		"indented":     {"    x := 1", "1: this looks like Go"},
	} {
		pages = append(pages, parsePage(name, c.text))
		want = append(want, name+":"+c.fault)
	}
	wantFaults(t, compile(t, pages...), want...)
}

// static builds as users do, and so shares the build cache with the other checks.
const static = "CGO_ENABLED=0"

// compile builds the pages' code in a workspace with the library's modules, and returns the faults.
func compile(t *testing.T, pages ...page) (faults []string) {
	dir := t.TempDir()
	write := func(name, text string) {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=", static)
		out, err := cmd.CombinedOutput()
		if err != nil && !strings.Contains(string(out), "# "+module) { // as the compiler's complaints begin
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	modules, packages := library(t)
	run("mod", "init", module+"/docs")
	run(append([]string{"work", "init", "."}, modules...)...)

	imports := importsByName(strings.Fields(run("list", "std")), packages)
	for i, p := range pages {
		files, found := p.sources(imports)
		faults = append(faults, found...)
		for name, text := range files {
			write(fmt.Sprintf("page%d/%s", i, name), text)
		}
	}
	// Unlike "go build", this links nothing.
	for line := range strings.Lines(run("list", "-export", "-f", "{{/**/}}", "./...")) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "go: downloading") {
			faults = append(faults, strings.TrimLeft(strings.TrimSpace(line), "./"))
		}
	}
	return faults
}

// library returns the directories of the modules that users import, and those of their packages from the root.
// Reading them also tells "go test" that a cached result depends on their files.
func library(t *testing.T) (modules, packages []string) {
	top, err := filepath.Abs(root)
	check(t, err)
	check(t, fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"internal", "testdata", "examples"}, entry.Name())):
			return fs.SkipDir
		case entry.Name() == "go.mod":
			modules = append(modules, filepath.Join(top, path.Dir(name)))
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !slices.Contains(packages, path.Dir(name)):
			packages = append(packages, path.Dir(name))
		}
		return nil
	}))
	return modules, packages
}

// importsByName says which package a block means by a name. Of two in the standard library, the shorter path wins.
func importsByName(std, ours []string) map[string]string {
	imports := map[string]string{}
	for _, p := range std {
		known, ok := imports[path.Base(p)]
		if !strings.Contains(p, "internal") && !strings.HasPrefix(p, "vendor") && (!ok || len(p) < len(known)) {
			imports[path.Base(p)] = p
		}
	}
	for _, p := range []string{
		module + "/internal/test/hadoop",
		"github.com/prometheus/client_golang/prometheus",
		"github.com/prometheus/client_golang/prometheus/promhttp",
		"go.uber.org/zap",
		"golang.org/x/sync/errgroup",
	} {
		imports[path.Base(p)] = p
	}
	for _, dir := range ours {
		imports[path.Base(dir)] = module + "/" + dir
	}
	return imports
}

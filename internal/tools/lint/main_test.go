package main

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/yarnam/yarnam"

// imports has, for each of depguard's rules, an import that it refuses and one that it allows.
// Each names a stub below the package, so that none makes a cycle.
var imports = []struct{ rule, from, refused, allowed string }{
	{"product", "master/call", "internal/test/hadoop", "master"},
	{"product", "newcomer", "internal/tools/api", "records"},
	{"records", "records", "conf", "internal/wire/sentinel"},
	{"conf", "conf", "rpc", "internal/wire/amenv"},
	{"rpc", "rpc", "internal/storage/store", "internal/auth/krb"},
	{"amrm", "amrm", "nm/launch", "rpc"},
	{"nm", "nm", "amrm", "nm/internal/timerqueue"},
	{"nm-launch", "nm/launch", "rpc", "records"},
	{"dfs", "dfs", "changelog", "internal/storage/store"},
	{"changelog", "changelog", "amrm", "dfs"},
	{"rm", "rm", "master", "changelog"},
	{"master", "master", "rm", "amrm"},
	{"layers", "master/app", "internal/wire/pb", "rm"},
	{"layers", "master/pool", "master/internal/core", "master/call"},
	{"layers-without-yarntest", "master/service", "yarntest", "master"},
	{"master-statuspage", "master/statuspage", "rpc", "amrm"},
	{"master-prom", "master/prom", "amrm", "rpc"},
	{"yarntest", "yarntest/internal/nodemanager", "nm", "rpc"},
	{"examples", "examples/shell", "internal/wire/pb", "yarntest"},
	{"wire", "internal/wire/convert", "rpc", "records"},
	{"wire-above-rpc", "internal/wire/rmservice", "rm", "rpc"},
	{"auth-below-rpc", "internal/auth/krb", "rpc", "internal/auth/sasl"},
	{"auth", "internal/auth/delegation", "rm", "dfs"},
	{"storage", "internal/storage/store", "changelog", "rpc"},
	{"cores", "master/internal/core", "nm", "internal/wire/request"},
	{"cores", "master/service/internal/reconcile", "master", "records"},
	{"cores", "amrm/internal/asks", "rpc", "records"},
	{"cores", "amrm/internal/liveness", "internal/wire/pb", "internal/wire/sentinel"},
}

// planted is put in each core. A line must be reported if and only if it has a comment, with that text.
const planted = `

import (
	_ "context" // cores
	_ "crypto/rand" // cores
	"fmt"
	_ "hash/maphash" // cores
	_ "io" // cores
	_ "math/rand" // cores
	"math/rand/v2"
	_ "net" // cores
	_ "os" // cores
	_ "sync" // cores
	_ "sync/atomic" // cores
	clock "time"
)

func f(now clock.Time, seeded *rand.Rand) {
	_ = clock.Now // no clock
	_ = clock.Since(now) // no clock
	_ = clock.Until(now) // no clock
	clock.Sleep(1) // no clock
	_ = clock.AfterFunc // no clock
	_ = clock.NewTimer // no clock
	_ = clock.NewTicker // no clock
	_ = clock.Tick // no clock
	after := clock.After(1) // no clock
	_ = now.Add(clock.Second).After(now)
	_ = rand.N(2) // seeded
	_ = rand.Float64() // seeded
	_ = seeded.Float64() + rand.New(rand.NewPCG(1, 2)).Float64()
	fmt.Println() // no I/O
	_ = fmt.Sprint(now)
	go f(now, seeded) // no go statement
	c := make(chan int) // no channel
	c <- 1 // no channel
	<-after // no channel
	select {} // no select
}
`

const plantedLog = `package core

import "` + module + `/changelog"

var (
	_ changelog.Put
	_ *changelog.Log // its driver
	_ = changelog.Open // its driver
)
`

// TestEachRuleFires lints a module that has the library's layout and nothing but planted lines.
func TestEachRuleFires(t *testing.T) {
	root, want := t.TempDir(), map[string]string{}
	write := func(name, text string) {
		file := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte(text), 0o700))
		for i, line := range strings.Split(text, "\n") {
			if strings.HasSuffix(name, ".go") {
				_, want[fmt.Sprintf("%s:%d:", name, i+1)], _ = strings.Cut(line, " // ")
			}
		}
	}
	for _, name := range []string{".golangci.yml", ".ci/lint"} {
		text, err := os.ReadFile(filepath.Join("../../..", name))
		must(t, err)
		write(name, string(text))
	}
	write("go.mod", "module "+module+"\n\ngo 1.26.0\n")
	for _, c := range imports {
		for target, comment := range map[string]string{c.refused: " // list '" + c.rule + "'", c.allowed: ""} {
			if target != "" {
				write(target+"/stub/stub.go", "package stub\n")
				name := path.Join(c.from, strings.ReplaceAll(target, "/", "-")+".go")
				write(name, fmt.Sprintf("package %s\n\nimport _ %q%s\n", path.Base(c.from), path.Join(module, target, "stub"), comment))
			}
		}
	}
	for _, core := range cores {
		write(core+"/planted.go", "package "+path.Base(core)+planted)
	}
	write("changelog/log.go", "package changelog\n\ntype Put struct{}\ntype Log struct{}\nfunc Open() {}\n")
	write("master/internal/core/log.go", plantedLog)
	write("amrm/node.go", "package amrm\n\nimport _ \""+module+"/nm\"\n")
	write("master/driver.go", "package master\n\nimport \"time\"\n\nvar _ = time.Now\n")

	findings, err := check(root)
	must(t, err)
	lint := exec.Command(filepath.Join(root, ".ci/lint"), "run", "--allow-parallel-runners", "--enable-only=depguard,forbidigo",
		"--uniq-by-line=false", "--issues-exit-code=0", "--output.text.print-issued-lines=false", "./...")
	lint.Env = append(os.Environ(), "GOLANGCI_LINT_CACHE="+t.TempDir())
	output, err := lint.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	got := "\n" + strings.Join(findings, "\n") + "\n" + string(output)
	for place, text := range want {
		var reported string
		for _, rest := range strings.Split(got, "\n"+place)[1:] {
			line, _, _ := strings.Cut(rest, "\n")
			reported += line
		}
		if !strings.Contains(reported, text) || text == "" && reported != "" {
			t.Errorf("%s is reported as %q, want %q", place, reported, text)
		}
	}
}

func TestMovedCoreIsAnError(t *testing.T) {
	if _, err := check(t.TempDir()); err == nil {
		t.Error("a tree with no cores passes")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

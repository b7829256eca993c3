//go:build hadoop

package scenario_test

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/rm"
)

// It needs curl and Python, and so is not among the tests that need only Go.
func (HadoopOnly) ServiceSpeaksCurlAndPython(t *testing.T, env *scenario.Env) {
	t.Parallel()
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	scenario.Must(t, err)
	dir := t.TempDir()
	touch := func(name string) { scenario.Must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600)) }
	await := func(name, want string) (text string) {
		t.Helper()
		scenario.Eventually(t, want+" in the file "+name, func() bool {
			content, _ := os.ReadFile(filepath.Join(dir, name)) // absent at first
			text = string(content)
			return strings.Contains(text, want) && strings.HasSuffix(text, "\n")
		})
		return strings.TrimSpace(text)
	}
	app := env.SubmitSpec(t, rm.Spec{Program: hadoop.Build(t, "internal/test/scenario/servicejob"), Args: []string{dir, string(python)}})
	am := call.NewClient(app)
	defer am.Close()
	services := service.NewClient(am)
	addressOf := func(name, address, other string) string {
		t.Helper()
		for replicas, err := range services.Watch(scenario.Context(t), name) {
			if scenario.Must(t, err); len(replicas) == 1 && replicas[0].Addresses[address] != other {
				return replicas[0].Addresses[address]
			}
		}
		return ""
	}

	// One failure would end the application, and a lost race is none.
	taken := await("port", "")
	squatter, err := net.Listen("tcp", taken)
	scenario.Must(t, err)
	defer squatter.Close()
	touch("taken")
	racer := addressOf("racer", "http", "")
	if racer == taken {
		t.Errorf("the racer is listed at %s, which is the test's", racer)
	}

	first := addressOf("python", "own", "")
	await("watched", first)
	gatedService{exampleRun: &exampleRun{t: t, app: app}, env: env}.crashMaster()
	touch("move")
	second := addressOf("python", "own", first)
	wantAll(t, getPage(t, "http://"+second), "watched")
	for line := range strings.Lines(await("watched", second)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("curl has watched the line %q", line)
		}
	}
	await("racers", racer)

	scenario.Must(t, services.Stop(scenario.Context(t), "python"))
	report, err := app.Wait(scenario.Context(t))
	scenario.Must(t, err)
	scenario.Must(t, report.Err())
	await("left", "0 ready")
}

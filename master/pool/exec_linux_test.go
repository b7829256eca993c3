package pool

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A node kills a container's process group, and a command has its own.
func TestACommandDiesWithItsWorker(t *testing.T) {
	const asWorker = "POOL_TEST_WORKER"
	if os.Getenv(asWorker) != "" {
		cmd := exec.Command("sh", "-c", "echo begun; kill -9 $PPID; exec sleep 30")
		cmd.Stdout = os.Stdout
		t.Fatal(runGroup(t.Context(), cmd))
	}
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), asWorker+"=1")
	stdout, err := worker.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	output, _ := io.ReadAll(stdout) // until both have closed it
	if err := worker.Wait(); string(output) != "begun\n" || time.Since(began) >= 30*time.Second {
		t.Errorf("the worker has ended with %v and %q, and its command after %v", err, output, time.Since(began))
	}
}

package launch_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// listen takes a port, which is any if address ends in :0.
func listen(t *testing.T, address string) *net.TCPListener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.(*net.TCPListener)
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// unusedPort is TCP's echo, which takes root to bind and is served nowhere any more. Nothing connects to it.
const unusedPort = 7

func TestPortsAreCheckedBeforeTheProgram(t *testing.T) {
	t.Parallel()
	for _, lacksSetsid := range []bool{false, true} {
		n, program := newNode(t), launch.Shell(`echo "ran $1"; exit 3`).WithArgs("it's").WithEnv("yarnam_stop", "exit 9")
		n.lacksSetsid = lacksSetsid
		if got := n.run(t, program.WithPorts(unusedPort)); got.code != 3 || got.stdout != "ran it's\n" || got.stderr != "" {
			t.Errorf("with a free port: %+v", got)
		}
		_, wait := n.start(t, program.WithPorts(unusedPort).WithPorts(portOf(listen(t, "127.0.0.1:0"))))
		if got := wait(); got.code != launch.CodePortTaken || got.stdout != "" || !strings.HasPrefix(got.stderr, "another process has one of the ports [7 ") {
			t.Errorf("with a port that is taken: %+v", got)
		}
	}
	if err := launch.Exec("a").WithPorts(0).Validate(); err == nil {
		t.Error("port 0 is accepted")
	}
}

func TestPortTakenWhileTheProgramStarts(t *testing.T) {
	t.Parallel()
	// A socket that is only bound keeps its port for the test, and is not yet in the kernel's table.
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(socket)
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		t.Fatal(err)
	}
	n := newNode(t)
	_, wait := n.start(t, launch.Shell(`touch began; until [ -e taken ]; do sleep 0.01; done; exit 1`).WithPorts(bound.(*syscall.SockaddrInet4).Port))
	eventually(t, "the program", func() bool { _, err := os.Stat(filepath.Join(n.dir, "began")); return err == nil })
	if err := errors.Join(syscall.Listen(socket, 1), os.WriteFile(filepath.Join(n.dir, "taken"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := wait(); got.code != launch.CodePortTaken || !strings.HasPrefix(got.stderr, "the program exited with 1, and another process") {
		t.Errorf("got %+v", got)
	}
}

func TestProgramWithPortsHasItsGrace(t *testing.T) {
	t.Parallel()
	tr := startTraining(t, launch.Exec("./trainer").WithPorts(unusedPort))
	tr.signal(t, syscall.SIGTERM)
	if got := tr.wait(); got.code != 7 || tr.read("saves") != "saved\n" {
		t.Errorf("got %+v, and the saves %q", got, tr.read("saves"))
	}
}

func TestWrapper(t *testing.T) {
	t.Parallel()
	file := records.LocalResource{URL: "file:///tmp/tool"}
	wrapper := launch.Shell(`echo "$A $B"; exec "$@"`).WithEnv("A", "wrapper's").WithEnv("B", "wrapper's").WithFile("tool", file)
	c := launch.Exec("echo", "a b").WithExpandedEnv("B", "own$B").WithWrapper(wrapper).WithExpandedArgs("$A")
	if got := newNode(t).run(t, c); got.stdout != "wrapper's own\na b wrapper's\n" {
		t.Errorf("got %+v", got)
	}
	if built, err := c.Build(records.Resource{}); err != nil || built.Files["tool"] != file {
		t.Errorf("the files are %v, %v", built.Files, err)
	}
	if err := c.WithWrapper(launch.Command{}).Validate(); err == nil || !strings.Contains(err.Error(), "the wrapper: nothing to run") {
		t.Errorf("an empty wrapper gives %v", err)
	}
}

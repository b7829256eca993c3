// Package reexec replaces the process of an ApplicationMaster by another program, in the same container.
//
// A program is put on trial first: it is run with [TrialVariable] set and no token for the scheduler, and passes
// by calling [Pass]. A shell has the process meanwhile, and then becomes that program or the old one again. Two Go
// programs at once would exceed the virtual memory that a node allows a master of the default size.
//
// Each side may be of another release, so the variables and the files in a [Dir] never change.
package reexec

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/upgrade"
	"github.com/yarnam/yarnam/records"
)

// TrialVariable names the file that a program on trial creates in order to pass.
const TrialVariable = "YARNAM_UPGRADE_TRIAL"

// TrialLimit is how long a program has to pass.
const TrialLimit = time.Minute

// shownOutput is how many of the last bytes of a failed trial's output are quoted.
const shownOutput = 2 << 10

// A Dir is where a master keeps the files of upgrades, in its container's working directory.
type Dir string

// In returns the Dir of a container.
func In(workingDir string) Dir { return Dir(filepath.Join(workingDir, ".yarnam-upgrade")) }

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }

// program returns the path of a staged program's copy.
func (d Dir) program(staged records.LocalResource) string {
	return d.file(fmt.Sprintf("program-%.8x", sha256.Sum256([]byte(staged.URL))))
}

// Fetch copies a staged program into d.
func (d Dir) Fetch(ctx context.Context, files *dfs.FS, staged records.LocalResource) error {
	from, err := files.Open(ctx, staged.URL)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	draft := d.file("draft") // the copy itself may be running, and so cannot be written
	to, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, d.program(staged))
}

// Become replaces the process by a program that has been fetched. It returns only if that fails.
func (d Dir) Become(staged records.LocalResource) error {
	encoded, err := amenv.EncodeProgram(staged)
	if err != nil {
		return err
	}
	return d.exec(slices.Concat([]string{d.program(staged)}, os.Args[1:]), amenv.Program, encoded)
}

// exec runs a command in place of this process, with one variable changed.
func (d Dir) exec(command []string, name, value string) error {
	if err := os.Chdir(filepath.Dir(string(d))); err != nil {
		return err
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return &fs.PathError{Op: "exec", Path: command[0], Err: syscall.Exec(command[0], command, append(env, name+"="+value))}
}

// A Handover is what a master leaves to the next in its process.
type Handover struct {
	Request upgrade.Request `json:"request"`
	// Earlier are the ids of the requests before it, whose clients may still be asking.
	Earlier []string `json:"earlier"`
	// Scheduler is from amrm.Client.HandOver.
	Scheduler []byte `json:"scheduler"`
	// Refusal is why the program of the request has failed its trial. It is empty if that is the one which runs.
	Refusal string `json:"-"`
}

// trial is the shell's script. A line on a pipe tells it that the program has ended, as wait has no time limit.
const trial = `dir=$1 new=$2 staged=$3 old=$4 limit=$5; shift 5
exec 3< <(
	` + TrialVariable + `=$dir/passed HADOOP_TOKEN_FILE_LOCATION=$dir/trial-tokens "$new" "$@" >"$dir/output" 2>&1 </dev/null &
	echo $!; wait $!; echo $?
)
read -r pid <&3
read -r -t "$limit" code <&3 || { kill -KILL "$pid"; read -r <&3; }
exec 3<&-
wait $! 2>/dev/null
printf %s "$code" >"$dir/code"
[ -e "$dir/passed" ] && ` + amenv.Program + `=$staged exec "$new" "$@"
exec "$old" "$@"`

// Try replaces the process by the program of h's request, which has been fetched, if that passes its
// trial, and else by the present program. Either gets h and the tokens. Try returns only if it fails.
func (d Dir) Try(h Handover, tokens []records.Token) error {
	old, oldErr := os.Executable()
	staged, stagedErr := amenv.EncodeProgram(h.Request.Program)
	handover, handoverErr := json.Marshal(h)
	harmless := slices.DeleteFunc(slices.Clone(tokens), func(t records.Token) bool {
		return t.Kind == records.AMRMToken || t.Kind == records.NMToken
	})
	if err := errors.Join(
		oldErr, stagedErr, handoverErr, os.RemoveAll(d.file("passed")),
		os.WriteFile(d.file("handover"), handover, 0o600),
		os.WriteFile(d.file("tokens"), tokenfile.Marshal(tokens...), 0o600),
		os.WriteFile(d.file("trial-tokens"), tokenfile.Marshal(harmless...), 0o600),
	); err != nil {
		return err
	}
	limit := strconv.Itoa(int(TrialLimit.Seconds()))
	command := []string{"/bin/bash", "-c", trial, "upgrade", string(d), d.program(h.Request.Program), staged, old, limit}
	return d.exec(append(command, os.Args[1:]...), "HADOOP_TOKEN_FILE_LOCATION", d.file("tokens"))
}

// Pass ends a program that is on trial, with success unless there is a fault to report.
func Pass(fault error) {
	if fault == nil {
		fault = os.WriteFile(os.Getenv(TrialVariable), nil, 0o600)
	}
	if fault != nil {
		fmt.Fprintln(os.Stderr, fault)
		os.Exit(1)
	}
	os.Exit(0)
}

// TakeHandover returns what [Dir.Try] has left, once, or else nil. It removes the programs that are no longer needed.
func (d Dir) TakeHandover(running records.LocalResource) (*Handover, error) {
	text, err := os.ReadFile(d.file("handover"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // as documented
	}
	var h Handover
	if err == nil {
		err = errors.Join(json.Unmarshal(text, &h), os.Remove(d.file("handover")))
	}
	if _, err := os.Stat(d.file("passed")); err != nil {
		h.Refusal = d.refusal()
	}
	entries, _ := os.ReadDir(string(d)) // what is left goes with the container
	for _, entry := range entries {
		if path := d.file(entry.Name()); strings.HasPrefix(entry.Name(), "program-") && path != d.program(running) {
			_ = os.Remove(path)
		}
	}
	return &h, err
}

func (d Dir) refusal() string {
	reason := fmt.Sprintf("it had not opened a master and read the log after %v", TrialLimit)
	if code, _ := os.ReadFile(d.file("code")); len(code) > 0 {
		reason = fmt.Sprintf("it exited with code %s before it had opened a master that can upgrade, and read the log", code)
	}
	if output := strings.TrimSpace(tail(d.file("output"), shownOutput)); output != "" {
		reason += ":\n" + output
	}
	return reason
}

// tail returns the last bytes of a file, as far as it can be read.
func tail(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // in a shorter file that fails, and leaves it at the start
	text, _ := io.ReadAll(io.LimitReader(file, size))
	return strings.ToValidUTF8(string(text), "")
}

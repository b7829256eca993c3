package scenario_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
)

// poolMarks is what pooljob's items and masters have noted so far.
type poolMarks struct {
	t       *testing.T
	file    *os.File
	partial string

	runs       map[int]int
	got        map[int]bool
	repeats    int
	containers map[string]bool
	latest     string // the container of the latest run
}

// read takes in the new marks, and fails the test at a broken promise.
func (m *poolMarks) read() {
	data, err := io.ReadAll(m.file)
	scenario.Must(m.t, err)
	lines := strings.Split(m.partial+string(data), "\n")
	lines, m.partial = lines[:len(lines)-1], lines[len(lines)-1]
	for _, line := range lines {
		fields := strings.Fields(line)
		n, err := strconv.Atoi(fields[1])
		switch scenario.Must(m.t, err); {
		case fields[0] == "ran" && m.got[n]:
			m.t.Fatalf("item %d has run in %s after its result was logged", n, fields[2])
		case fields[0] == "ran":
			if m.runs[n]++; m.runs[n] > 1 {
				m.repeats++
			}
			m.containers[fields[2]], m.latest = true, fields[2]
		case m.runs[n] == 0 || fields[2] != fmt.Sprint(int64(n)*int64(n)):
			m.t.Fatalf("item %d has run %d times, and has the result %s", n, m.runs[n], fields[2])
		default:
			m.got[n] = true
		}
	}
}

func (DisruptiveOnce) PoolOutlastsEveryFault(t *testing.T, env *scenario.Env) {
	items := 100_000
	if env.Embedded != nil {
		items = 20_000 // it runs beside all the other scenarios
	}
	dir, stage := t.TempDir(), items/5
	file, err := os.Create(filepath.Join(dir, "marks"))
	scenario.Must(t, err)
	defer file.Close()
	marks := &poolMarks{t: t, file: file, runs: map[int]int{}, got: map[int]bool{}, containers: map[string]bool{}}
	allow := func(n int) {
		scenario.Must(t, os.WriteFile(filepath.Join(dir, "limit"), fmt.Append(nil, n), 0o600))
	}
	await := func(n int) {
		scenario.Eventually(t, fmt.Sprint(n, " results"), func() bool { marks.read(); return len(marks.got) >= n })
	}
	cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "internal/test/scenario/pooljob"), dir, strconv.Itoa(items))
	cmd.Env = env.Vars()
	run := startSubmitter(t, env, cmd)
	id := run.app.ID()
	env.Await(t, id, "two workers that YARN would keep", func(v scenario.View) bool { return len(v.Running) == 2 })

	// Each fault comes early in a stage of its own, while the workers hold items and results.
	am := env.View(t, id).Master
	for i, fault := range []func(){
		func() { env.KillContainer(t, am) },
		func() {
			if marks.repeats > 0 || len(marks.containers) > 2 {
				t.Fatalf("only the master has died, and there were %d repeats in %v", marks.repeats, marks.containers)
			}
			env.KillContainer(t, containerIn(t, marks.latest))
		},
		func() { env.RestartRM(t) },
		func() { env.KillMaster(t, id); env.KillContainer(t, containerIn(t, marks.latest)) },
		func() { env.LoseNode(t, env.Nodes(t)[0].ID) },
	} {
		if i >= 3 {
			env.Await(t, id, "a worker on each node", func(v scenario.View) bool { return len(v.Running) == 2 })
		}
		allow(min((i+1)*stage, items-1))
		await(i*stage + stage/10)
		fault()
	}
	allow(items)
	await(items)
	run.expect(0, " SUCCEEDED\n", fmt.Sprint(items, " results in attempt"))
	if marks.read(); len(marks.got) != items || len(marks.containers) < 3 {
		t.Errorf("%d results, from %v", len(marks.got), marks.containers)
	}
	t.Logf("%d items, %d runs of them repeated, in %d containers", items, marks.repeats, len(marks.containers))
}

func (SharedOnce) ParallelKeepsOrderAcrossACrash(t *testing.T, env *scenario.Env) {
	const half = 150
	marks := filepath.Join(t.TempDir(), "marks")
	cmd := exampleCommand(t, env, "parallel", "-workers", "1", "-slots", "4", "--", "sh", "-c", `echo "$1" >>"$0"; sleep 0.0$((${1#* } % 5)); echo "<$1>"`, marks)
	stdin, err := cmd.StdinPipe()
	scenario.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	scenario.Must(t, err)
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	scenario.Must(t, err)
	defer stderr.Close()
	notes := func() string {
		text, err := os.ReadFile(stderr.Name())
		scenario.Must(t, err)
		return string(text)
	}
	cmd.Stderr, cmd.Cancel = stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	scenario.Must(t, cmd.Start())
	outputs := bufio.NewReader(stdout)
	feed := func(from, to int) {
		for i := from; i < to; i++ {
			fmt.Fprintln(stdin, "item", i)
		}
	}
	expect := func(from, to int) {
		for i := from; i < to; i++ {
			if line, err := outputs.ReadString('\n'); line != fmt.Sprintf("<item %d>\n", i) {
				t.Fatalf("output %d is %q, %v; standard error:\n%s", i, line, err, notes())
			}
		}
	}

	feed(0, 1)
	expect(0, 1) // while the input is open
	id := scenario.ApplicationIn(t, notes())
	am := env.Await(t, id, "a worker that YARN would keep", func(v scenario.View) bool { return len(v.Running) == 1 }).Master
	feed(1, half)
	expect(1, 20)
	env.KillContainer(t, am)
	feed(half, 2*half)
	scenario.Must(t, stdin.Close())
	expect(20, 2*half)
	if rest, _ := io.ReadAll(outputs); len(rest) > 0 || cmd.Wait() != nil {
		t.Errorf("%v, and further output %q", cmd.ProcessState, rest)
	}
	wantAll(t, notes(), "(attempt 2)", "300 of 300 done, 0 failed\n", " SUCCEEDED\n")
	if ran, err := os.ReadFile(marks); err != nil || strings.Count(string(ran), "\n") != 2*half {
		t.Errorf("%d commands have run, want %d: %v", strings.Count(string(ran), "\n"), 2*half, err)
	}
}

func (SharedOnce) ParallelResumesWhatHasFailed(t *testing.T, env *scenario.Env) {
	marks := filepath.Join(t.TempDir(), "marks")
	parallel := func(flags ...string) *exec.Cmd {
		cmd := exampleCommand(t, env, "parallel", append(flags, "-workers", "1", "--", "sh", "-c", `echo $1 >>"$0"; [ $1 != b -o $(wc -l <"$0") -gt 3 ] && echo "<$1>"`, marks)...)
		cmd.Stdin = strings.NewReader("a\nb\nc\n")
		return cmd
	}
	first := scenario.ApplicationIn(t, shellExpect(t, parallel(), 1, "1 of 3 commands failed", "-resume application_"))
	if output, err := parallel("-resume", first.String()).Output(); err != nil || string(output) != "<a>\n<b>\n<c>\n" {
		t.Errorf("the resumed job prints %q, %v", output, err)
	}
	if ran, err := os.ReadFile(marks); err != nil || string(ran) != "a\nb\nc\nb\n" {
		t.Errorf("the commands that ran are %q, %v", ran, err)
	}
}

func (SharedOnce) WordCountAgreesWithAPlainCount(t *testing.T, env *scenario.Env) {
	const blockSize = 1 << 20
	ctx, dir := scenario.Context(t), env.ScratchURL(t)
	files, err := dfs.New(env.Dialer(t))
	scenario.Must(t, err)
	defer files.Close()

	// One block ends in a newline, the next just before one, and the third inside a word.
	var large strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for block, end := range []string{"\n", "x", "y"} {
		for large.Len() < (block+1)*blockSize-20 {
			fmt.Fprint(&large, "w", random.IntN(5000), []string{" ", "\t", "\n", "\r\n"}[random.IntN(4)])
		}
		large.WriteString(strings.Repeat(" ", (block+1)*blockSize-1-large.Len()) + end + []string{"first ", "\nsecond ", "third"}[block])
	}
	want, total := map[string]int{}, 0
	for name, text := range map[string]string{"large": large.String(), "small": "\ufeffw1 naïve \xff w1", "empty": ""} {
		scenario.Must(t, files.WriteFile(ctx, dir+"/in/"+name, []byte(text)))
		for word := range strings.FieldsSeq(strings.TrimPrefix(text, "\ufeff")) {
			want[word]++
			total++
		}
	}
	if env.Hadoop != nil {
		rewriteInBlocks(t, files, dir+"/in/large", large.String(), blockSize)
	}

	startExample(t, env, "wordcount", dir+"/in", dir+"/out").expect(0, fmt.Sprintf("%d words, %d distinct\n", total, len(want)))
	parts, err := files.List(ctx, dir+"/out")
	scenario.Must(t, err)
	got := map[string]int{}
	for _, part := range parts {
		text, err := files.ReadFile(ctx, part.URL)
		scenario.Must(t, err)
		for line := range strings.Lines(string(text)) {
			word, count, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			got[word], err = strconv.Atoi(count)
			scenario.Must(t, err)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the count has %d words, and differs from the plain one, which has %d", len(got), len(want))
	}
}

// rewriteInBlocks replaces an HDFS file with one whose blocks are smaller than the site's.
func rewriteInBlocks(t *testing.T, files *dfs.FS, name, text string, blockSize int) {
	ctx := scenario.Context(t)
	u, err := url.Parse(name)
	scenario.Must(t, errors.Join(err, files.RemoveAll(ctx, name)))
	client, err := files.HDFS(ctx, name)
	scenario.Must(t, err)
	defer client.Close()
	file, err := client.CreateFile(u.Path, 1, int64(blockSize), 0o600)
	scenario.Must(t, err)
	_, err = io.WriteString(file, text)
	scenario.Must(t, err)
	scenario.Eventually(t, "the file to be complete", func() bool { return file.Close() == nil })
	if blocks, err := files.Blocks(ctx, name); err != nil || len(blocks) != len(text)/blockSize+1 || len(blocks[0].Hosts) == 0 {
		t.Fatalf("the input has the blocks %v, %v", blocks, err)
	}
}

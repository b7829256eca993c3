package records_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yarnam/yarnam/records"
)

func TestSummaryIsTheMessageInStderr(t *testing.T) {
	const frame = "\tat org.example.Job.run(Job.java:12)\n"
	deep := "java.lang.StackOverflowError\n" + strings.Repeat(frame, 200)
	for name, c := range map[string]struct{ stderr, want string }{
		"nothing":          {"", ""},
		"the last line":    {"starting\nno such input\n\n", "no such input"},
		"no last newline":  {"starting\r\nno such input", "no such input"},
		"colours":          {"\x1b[1;31merror:\x1b[0m disk full\x1b(B\x1b[m\n\x1b[0m\n", "error: disk full"},
		"a link":           {"see \x1b]8;;file:///a\x1b\\the file\x1b]8;;\a\n", "see the file"},
		"a progress bar":   {" 10%\r 20%\rout of range\r\n", "out of range"},
		"a rule":           {"bad header\n=======\n", "bad header"},
		"indented":         {"errors:\n  no such column\n", "no such column"},
		"time stamps":      {"[2026-03-01 09:00:00.000] up\n\n[2026-03-01 09:00:01.000] down\n", "[2026-03-01 09:00:01.000] down"},
		"long":             {strings.Repeat("é", 300), strings.Repeat("é", 199) + "…"},
		"Java":             {"Exception in thread \"main\" java.lang.IllegalStateException: no schema\n" + frame + frame, "java.lang.IllegalStateException: no schema"},
		"Java's cause":     {"java.lang.RuntimeException: x\n" + frame + "Caused by: java.io.IOException: no disk\n" + frame + "\t... 3 more\n", "java.io.IOException: no disk"},
		"Java, suppressed": {"java.io.IOException: no disk\n" + frame + "\tSuppressed: java.io.IOException: close\n\t" + frame, "java.io.IOException: no disk"},
		"Java, two lines":  {"org.example.ParseException: bad token\nWas expecting a name\n" + frame, "org.example.ParseException: bad token"},
		"Java, then words": {"java.io.IOException: retrying\n" + frame + "giving up\n", "giving up"},
		"only frames":      {deep[len(deep)-4096:], ""},
		"Python":           {"Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    d['k']\n    ~^^^^^\nKeyError: 'k'\n", "KeyError: 'k'"},
		"Go": {
			"panic: runtime error: nil map\n[signal SIGSEGV: code=0x1]\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:5 +0x1d\n" +
				"created by main.init in goroutine 1\n\t/src/main.go:2 +0x1\nexit status 2\n", "panic: runtime error: nil map",
		},
		"Rust":    {"thread 'main' panicked at src/main.rs:2:5:\nno shard\nnote: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n", "no shard"},
		"Node.js": {"/a.js:1\n    throw err;\n    ^\n\nError: no file\n    at open (node:fs:5:3) {\n  code: 'ENOENT'\n}\n\nNode.js v20.2.0\n", "Error: no file"},
	} {
		once := failedRun(1, c.stderr)
		for _, diagnostics := range []string{once, strings.TrimSpace(once), once + noted(30, exitedWith(1, c.stderr)), once + noted(31, "Container killed on request.")} {
			if got := records.NewExit(1, diagnostics).Summary(); got != c.want {
				t.Errorf("%s: got %q, want %q, from\n%.600s", name, got, c.want, diagnostics)
			}
		}
	}
}

func TestSummaryIsTheNodesOrTheMastersCause(t *testing.T) {
	const usage = "running 9B beyond the 'PHYSICAL' memory limit. Current usage: 1.1 GB of 1 GB physical memory used"
	killed := noted(2, "Container killed on request. Exit code is 143", "Container exited with a non-zero exit code 143. ")
	for want, exit := range map[string]records.Exit{
		"":                                    records.NewExit(0, relaunchedRun(1, "oops")),
		usage:                                 records.NewExit(-104, noted(1, "Container [pid=7,containerID="+ownID+"] is "+usage+"\nDump of the process-tree\n\t|- 7 1")+killed),
		"Killed by external signal":           records.NewExit(143, killed+noted(2, "Killed by external signal")),
		"Container released on a *lost* node": records.NewExit(-100, "Container released on a *lost* node"),
		"File file:/a does not exist":         records.NewExit(-1000, noted(1, "File file:/a does not exist\njava.io.FileNotFoundException: a\n\tat b.C.d(C.java:1)")),
		"its probe failed":                    {Reason: records.ExitFailedByMaster, Code: 143, Diagnostics: "its probe failed\n" + failedRun(143, "bye")},
		"bash: ./absent: not found":           records.NewExit(127, strings.Replace(failedRun(127, ""), "err :\n", "err :\nbash: ./absent: not found\n", 1)),

		`Cannot run program "bash" (in directory "/d"): error=12`: records.NewExit(0, noted(1, cannotRun(ownID, "error=12"))),
	} {
		if got := exit.Summary(); got != want {
			t.Errorf("%v: got %q, want %q", exit, got, want)
		}
	}
}

func FuzzSummaryIsOnePlainLine(f *testing.F) {
	f.Add("Last 1 bytes of x :\n\x1b[31mpanic: a\r\n\t/a.go:1\n\xff", 1)
	f.Add(failedRun(3, "oops"), -104)
	f.Fuzz(func(t *testing.T, text string, code int) {
		for _, diagnostics := range []string{text, failedRun(code, text)} {
			line := records.NewExit(code, diagnostics).Summary()
			if !utf8.ValidString(line) || utf8.RuneCountInString(line) > 200 || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("the summary is %q", line)
			}
		}
	})
}

package launchscript

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each case is run by bash and by Interpret, which must both give the wanted arguments.
func TestScript(t *testing.T) {
	defaults := []Variable{{"JAVA_HOME", "/jdk"}, {"LANG", "C"}}
	fixed := []Variable{{"NM_HOST", "node1"}}
	env := map[string]string{
		"A": "$Z/a", "Z": "${NM_HOST}/z", "NM_HOST": "overwritten", "LANG": "POSIX",
		"JSON": `{\"a\":{\"b\":1}}`, "SPLIT": `}""}`, "TWO": "one two", "LINES": "a\nb",
	}
	for _, c := range []struct {
		name, command string
		want          []string
	}{
		{"words", "a  b\tc", []string{"a", "b", "c"}},
		{"node's variables", "$JAVA_HOME $LANG $NM_HOST", []string{"/jdk", "POSIX", "node1"}},
		{"variables that use others", "$A", []string{"node1/z/a"}},
		{"markers", "{{NM_HOST}}<CPS>x<ADD_OPENS>", []string{"node1:x"}},
		{"nested JSON loses its braces", `\"\$JSON\" \"\$SPLIT\"`, []string{`{"a":{"b":1`, "}}"}},
		{"the first pass ignores single quotes", `'$NM_HOST' '\$NM_HOST'`, []string{"node1", "$NM_HOST"}},
		{"field splitting", `\$TWO \"\$TWO\" \$UNSET '' \"\$LINES\"`, []string{"one", "two", "one two", "", "a\nb"}},
		{"fallback", "${UNSET:-x} ${NM_HOST:-x}", []string{"x", "node1"}},
		{"escapes", "'\\\\ \\` \\n é' a\\\\ b 'x\ny' $", []string{"\\ ` \\n é", "a b", "x\ny", "$"}},
		{"redirections", "a 2><LOG_DIR>/stderr b </dev/null 3>&1; true", []string{"a", "b"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			script := New(t.TempDir(), defaults, fixed, env, []string{`exec /usr/bin/printf '%s\0'`, c.command})
			if _, args := script.Interpret(); !cmp.Equal(args[2:], c.want) {
				t.Errorf("Interpret gives %q, want %q", args[2:], c.want)
			}
			if got := runBash(t, script); !cmp.Equal(got, c.want) {
				t.Errorf("bash gives %q, want %q", got, c.want)
			}
		})
	}
}

func TestAssignmentsBeforeTheCommand(t *testing.T) {
	script := New(t.TempDir(), []Variable{{"A", "node's"}}, nil, nil, []string{`A='a '\"\$A\" exec printenv -0 A`})
	env, args := script.Interpret()
	if got := runBash(t, script); env["A"] != "a node's" || got[0] != env["A"] || args[0] != "printenv" {
		t.Errorf("Interpret gives %q and A=%q, and bash A=%q", args, env["A"], got)
	}
}

func runBash(t *testing.T, script Script) []string {
	t.Helper()
	bash := exec.CommandContext(t.Context(), "bash", "-c", script.Text())
	bash.Env = script.Environ()
	if err := bash.Run(); err != nil {
		t.Fatalf("%v:\n%s", err, script.Text())
	}
	out, err := os.ReadFile(filepath.Join(script.logDir, "prelaunch.out"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// Any line can be split, and any text survives single quotes.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{`a "b\`, "'", "${A:-", "2>", "\xff$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words(text, map[string]string{"A": text})
		quoted := "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		if got := words(quoted, nil); len(got) != 1 || got[0] != text {
			t.Errorf("words(%q) = %q", quoted, got)
		}
	})
}

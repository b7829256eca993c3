package script

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxText is just below Linux's limit on one argument or variable, 128 KiB. A whole command is
// one argument of the second shell.
const maxText = 127 << 10

// CheckText reports why a quoted command or value cannot reach a process, if it cannot.
// The error does not quote the text, which may be secret.
func CheckText(quoted string) error {
	switch {
	case strings.Contains(quoted, "\x00"):
		return errors.New("holds a NUL byte, which no process can be given")
	case len(quoted) > maxText:
		return fmt.Errorf("takes %d bytes when quoted, and Linux allows about %d; stage it as a file", len(quoted), maxText)
	}
	return nil
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	ownedByBash  = regexp.MustCompile(`^(_|BASH(OPTS|PID|_\w+)?|COMP_WORDBREAKS|DIRSTACK|EPOCH(REALTIME|SECONDS)|E?UID|FUNCNAME|GROUPS|` +
		`HISTCMD|IFS|LINENO|OLDPWD|OPT(ERR|IND)|PIPESTATUS|PPID|PS[124]|S?RANDOM|SECONDS|SHELLOPTS|SHLVL)$`)
)

// CheckVariable reports why a container cannot be given a variable of this name, if it cannot.
func CheckVariable(name string) error {
	switch name {
	case "CONTAINER_ID", "NM_HOST", "NM_PORT", "NM_HTTP_PORT", "LOCAL_DIRS", "LOCAL_USER_DIRS", "LOG_DIRS",
		"USER", "LOGNAME", "HOME", "PWD", "JVM_PID", "LOCALIZATION_COUNTERS", "HADOOP_TOKEN_FILE_LOCATION":
		return fmt.Errorf("the NodeManager overwrites the variable %s; set it by running the program under env", name)
	}
	if ownedByBash.MatchString(name) && name != "BASH_ENV" {
		return fmt.Errorf("bash reserves the variable %s; set it by running the program under env", name)
	}
	if !variableName.MatchString(name) {
		// Cut, as a whole NAME=secret is a likely mistake.
		before, _, _ := strings.Cut(name, "=")
		return fmt.Errorf("the variable name %q must be letters, digits and underscores, not starting with a digit, and without =", before)
	}
	return nil
}

// CheckFileName reports why a localized file cannot have this name, if it cannot. The launch script
// has the name between double quotes, and its directory with no quotes at all.
func CheckFileName(name string) error {
	first, _, _ := strings.Cut(name, "/")
	switch {
	case path.Clean(name) != name || first == "" || first == "." || first == "..":
		return fmt.Errorf("the file name %q must be a clean path below the working directory, such as lib/app.jar", name)
	case !utf8.ValidString(name) || strings.ContainsAny(name, "\\\"$`:*") || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the file name %q must be UTF-8 without control characters or any of \\ \" $ ` : *", name)
	case !isPlain(path.Dir(name)):
		return fmt.Errorf("the directory of the file name %q must be letters, digits and _ . , + = @ %% -", name)
	case name == "tmp", first == "container_tokens", first == "launch_container.sh", strings.HasPrefix(first, "default_container_executor"):
		return fmt.Errorf("the NodeManager uses the file name %q itself", first)
	}
	return nil
}

// isPlain reports whether the shell takes a path as it is. A regular expression for all
// the letters of Unicode would cost each program half a millisecond at its start.
func isPlain(dir string) bool {
	for i, r := range dir {
		if !unicode.In(r, unicode.Letter, unicode.Number) && !strings.ContainsRune("_.", r) && (i == 0 || !strings.ContainsRune(",+=@%/-", r)) {
			return false
		}
	}
	return true
}

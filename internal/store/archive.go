package store

import (
	"fmt"
	"slices"
	"strings"
)

// CheckArchiveName refuses a file that a NodeManager would silently leave packed.
func CheckArchiveName(name string) error {
	endings := []string{".zip", ".jar", ".tar", ".tar.gz", ".tgz"}
	if slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(strings.ToLower(name), e) }) {
		return nil
	}
	return fmt.Errorf("stage %s: YARN unpacks only files whose names end in %s", name, strings.Join(endings, ", "))
}

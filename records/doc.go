// Package records holds the plain values that YARN deals in: ids, resources,
// requests, containers, exits, nodes, tokens and launch contexts.
//
// Nothing here does I/O. Ids are comparable, so they serve as map keys, and
// they parse and print as YARN's do. A [Secret] never prints.
package records

import "fmt"

// enumName returns the name of v, or a form such as "ExitReason(99)" for a
// value that has none.
func enumName[E ~int](v E, typeName string, names []string) string {
	if v >= 0 && int(v) < len(names) {
		return names[v]
	}
	return fmt.Sprintf("%s(%d)", typeName, int(v))
}

package hadoop

import "testing"

func TestFreePortsDiffer(t *testing.T) {
	given := map[string]bool{}
	for range 500 {
		port := FreePort()
		if given[port] {
			t.Fatalf("port %s was given twice", port)
		}
		given[port] = true
	}
}

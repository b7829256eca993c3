// Package scenario holds the tests of behaviour: each is one body that runs on
// the embedded cluster and on real Hadoop, which keeps the former honest.
//
// A scenario is an exported method of one of the types in suite_test.go:
//
//	func (Shared) GrantsArrive(t *testing.T, env *scenario.Env) { ... }
//
// Three tests run them, and start each real cluster once:
//
//	go test ./internal/test/scenario -run TestEmbedded/GrantsArrive
//	go test -tags hadoop ./internal/test/scenario -run TestCapacity/GrantsArrive
//	go test -tags hadoop,long ./internal/test/scenario -run TestFair/GrantsArrive
//
// The package itself is the harness. An [Env] is a cluster with the faults and
// the views that both kinds offer. An [App] is an application whose master the
// test plays, and a [Raw] is such a master that speaks the bare protocol.
package scenario

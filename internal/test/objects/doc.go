// Package objects tests the drivers for object stores against SeaweedFS, Azurite and fake-gcs-server, and with a real
// NodeManager. It is a module of its own, as the drivers are. The tests have the tag hadoop, and the benchmark the tag bench.
package objects

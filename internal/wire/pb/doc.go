// Package pb holds the messages of Hadoop's protocols, as far as this module uses them.
//
// A message or enum has Hadoop's name without the suffix "Proto", and a field has Hadoop's name,
// number, type, label and default. A test with the tag hadoop checks that against the descriptors
// in Hadoop's jars. The proto packages (yarnam, yarnam.hdfs) and the file paths (yarnam/NAME.proto) are
// our own, so a program can also link another library's copy of Hadoop's messages.
//
// After changing a .proto file, run
//
//	go generate ./internal/wire/pb
package pb

//go:generate go run -C ../../tools/protogen . ../../wire/pb

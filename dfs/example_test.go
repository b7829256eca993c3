package dfs_test

import (
	"context"
	"fmt"
	"os"
	"path"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/rpc"
)

// Staging turns bytes into a resource that a container's launch can name.
func Example() {
	// With zero options the dialer would find the cluster's site files, and its HDFS.
	files := must(dfs.New(must(rpc.NewDialer(rpc.Options{Config: conf.New(nil)}))))
	defer files.Close()
	dir := must(os.MkdirTemp("", "staging"))
	defer os.RemoveAll(dir)

	resource := must(files.StageBytes(context.Background(), dir, "job.json", []byte(`{"shards": 4}`)))
	fmt.Println(path.Base(resource.URL), resource.Size, resource.Type)
	// Output: job.json 13 file
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

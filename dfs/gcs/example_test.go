package gcs_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	_ "github.com/yarnam/yarnam/dfs/gcs"
	"github.com/yarnam/yarnam/rpc"
)

// A server that takes any write stands in for the store. On a cluster the site's files have these settings.
func Example() {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL.Path)
		fmt.Fprint(w, "{}")
	}))
	defer store.Close()

	dialer, err := rpc.NewDialer(rpc.Options{Config: conf.New(map[string]string{
		"fs.gs.storage.root.url": store.URL,
		"fs.gs.auth.type":        "UNAUTHENTICATED",
	})})
	if err != nil {
		fmt.Println(err)
		return
	}
	files, _ := dfs.New(dialer) // only a nil dialer can fail
	defer files.Close()
	fmt.Println(files.WriteFile(context.Background(), "gs://results/today/status", []byte("done")))
	// Output:
	// POST /upload/storage/v1/b/results/o
	// <nil>
}

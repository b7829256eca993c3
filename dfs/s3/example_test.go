package s3_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	_ "github.com/yarnam/yarnam/dfs/s3"
	"github.com/yarnam/yarnam/rpc"
)

// A server that takes any write stands in for the store. On a cluster the site's files have these settings.
func Example() {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL.Path)
		w.WriteHeader(http.StatusOK)
	}))
	defer store.Close()

	dialer, err := rpc.NewDialer(rpc.Options{Config: conf.New(map[string]string{
		"fs.s3a.endpoint":          store.URL,
		"fs.s3a.path.style.access": "true",
		"fs.s3a.access.key":        "id",
		"fs.s3a.secret.key":        "secret",
	})})
	if err != nil {
		fmt.Println(err)
		return
	}
	files, _ := dfs.New(dialer) // only a nil dialer can fail
	defer files.Close()
	fmt.Println(files.WriteFile(context.Background(), "s3a://results/today/status", []byte("done")))
	// Output:
	// PUT /results/today/status
	// <nil>
}

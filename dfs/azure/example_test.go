package azure_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	_ "github.com/yarnam/yarnam/dfs/azure"
	"github.com/yarnam/yarnam/rpc"
)

// A server that takes any write stands in for the store. On a cluster the site's files have these settings.
func Example() {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL.Path)
		w.WriteHeader(http.StatusCreated)
	}))
	defer store.Close()

	dialer, err := rpc.NewDialer(rpc.Options{Config: conf.New(map[string]string{
		"fs.defaultFS":         "wasb://results@" + store.Listener.Addr().String(),
		"fs.azure.account.key": "c2VjcmV0",
	})})
	if err != nil {
		fmt.Println(err)
		return
	}
	files, _ := dfs.New(dialer) // only a nil dialer can fail
	defer files.Close()
	fmt.Println(files.WriteFile(context.Background(), "/today/status", []byte("done")))
	// Output:
	// PUT /results/today/status
	// <nil>
}

package changelog_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A second attempt finds what the first has committed, and fences it out.
func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "log"))
	defer os.RemoveAll(dir)
	files := must(dfs.New(must(rpc.NewDialer(rpc.Options{Config: conf.New(nil)}))))
	defer files.Close()
	fmt.Println("create:", changelog.Create(ctx, files, dir))

	first := must(changelog.Open(ctx, files, dir, changelog.Options{Attempt: 1}))
	defer first.Close()
	fmt.Println("commit:", first.Commit(ctx, changelog.Put{Key: "replicas", Value: []byte("3")}))

	second := must(changelog.Open(ctx, files, dir, changelog.Options{Attempt: 2}))
	defer second.Close()
	replicas, _ := second.Get("replicas")
	fmt.Println("replicas:", string(replicas))
	fmt.Println("first is fenced:", errors.Is(first.Commit(ctx), changelog.ErrFenced))
	// Output:
	// create: <nil>
	// commit: <nil>
	// replicas: 3
	// first is fenced: true
}

func ExampleJoin() {
	id := func(n int64) records.ContainerID { return records.ContainerID{ID: n} }
	live := []changelog.Container{{ID: id(2), Task: "a"}, {ID: id(3), Task: "b"}, {ID: id(4), Task: "c"}}

	plan := changelog.Join(live, changelog.View{
		Survivors: []records.Container{{ID: id(2)}, {ID: id(5)}},
		Completed: []records.ContainerStatus{{ID: id(3), Exit: records.NewExit(1, "")}},
	})
	fmt.Println("adopt:", plan.Adopt[0].Task)
	fmt.Println("ended:", plan.Ended[0].Exit)
	fmt.Println("unknown:", plan.Unknown[0].Task)
	fmt.Println("release:", plan.Release[0].ID.Sequence())
	// Output:
	// adopt: a
	// ended: failed (code 1)
	// unknown: c
	// release: 5
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

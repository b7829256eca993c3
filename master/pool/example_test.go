package pool_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/apptest"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/yarntest"
)

func Example() {
	length := pool.Func("length", func(_ context.Context, word string) (int, error) { return len(word), nil })
	job := func(ctx context.Context, m *master.Master) error {
		p, err := pool.Start(ctx, m, pool.Spec{Max: 2, Slots: 4})
		if err != nil {
			return err
		}
		for result, err := range length.Map(ctx, p, slices.Values([]string{"yet", "another", "pool"})) {
			if err != nil {
				return err
			}
			fmt.Println(result.Arg, result.Value)
		}
		return nil
	}

	cluster, err := apptest.Start(yarntest.Options{}) // a program calls app.Main instead
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	_, err = cluster.Run(context.Background(), app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{length}}}, job)
	fmt.Println(err)
	// Output:
	// yet 3
	// another 7
	// pool 4
	// <nil>
}

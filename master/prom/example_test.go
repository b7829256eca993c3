package prom_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/prom"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// runEmbedded runs job as an unmanaged master on an embedded cluster.
func runEmbedded(job func(context.Context, *master.Master) error) error {
	ctx := context.Background()
	cluster, err := yarntest.Start(yarntest.Options{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := rm.New(cluster.Dialer())
	if err != nil {
		return err
	}
	defer client.Close()
	app, err := client.Submit(ctx, rm.Spec{Unmanaged: true})
	if err != nil {
		return err
	}
	dialer, err := app.Dialer(ctx)
	if err != nil {
		return err
	}
	return master.Run(ctx, master.Options{Dialer: dialer}, job)
}

func Example() {
	err := runEmbedded(func(ctx context.Context, m *master.Master) error {
		registry := prometheus.NewRegistry()
		registry.MustRegister(prom.MasterCollector(m), prom.DialerCollector(m.Dialer()))
		metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

		task, err := m.Start(ctx, master.Spec{Name: "only", Launch: launch.Exec("true")})
		if err != nil {
			return err
		}
		err = master.WaitAll(ctx, task)

		scrape := httptest.NewRecorder()
		metrics.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for line := range strings.Lines(scrape.Body.String()) {
			if strings.HasPrefix(line, "yarnam_tasks{") {
				fmt.Print(line)
			}
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// yarnam_tasks{state="ended"} 1
	// yarnam_tasks{state="launching"} 0
	// yarnam_tasks{state="pending"} 0
	// yarnam_tasks{state="running"} 0
}

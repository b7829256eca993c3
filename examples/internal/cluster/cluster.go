// Package cluster lets the examples run with or without Hadoop. A program that
// is meant for a real cluster needs only rm.New(nil) in its place.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A Client is a client of the cluster that [Connect] has found or started.
type Client struct {
	*rm.Client
	// Embedded is nil unless the cluster runs inside this process.
	Embedded *yarntest.Cluster
}

// Connect returns a client of the cluster that the environment names. If it
// names none, it starts one that prints its containers' output.
func Connect() (*Client, error) { return connect(rpc.Options{}, show) }

// ConnectQuietly is [Connect] for a program that reads its containers' logs
// itself. opts is for a real cluster.
func ConnectQuietly(opts rpc.Options) (*Client, error) { return connect(opts, nil) }

func connect(opts rpc.Options, output func(c *yarntest.Container, file, line string)) (*Client, error) {
	site, err := conf.Load(nil)
	if err != nil {
		return nil, err
	}
	if !site.Found() {
		return embed(output)
	}
	opts.Config = site
	d, err := rpc.NewDialer(opts)
	if err != nil {
		return nil, err
	}
	client, err := rm.New(d)
	return &Client{Client: client}, err
}

// Close closes the client, and ends an embedded cluster.
func (c *Client) Close() error {
	if c.Embedded == nil {
		return c.Client.Close()
	}
	return errors.Join(c.Client.Close(), c.Embedded.Close())
}

func embed(output func(c *yarntest.Container, file, line string)) (*Client, error) {
	fmt.Fprintln(os.Stderr, "HADOOP_CONF_DIR is not set: running on an embedded cluster, inside this process.")
	embedded, err := yarntest.Start(yarntest.Options{
		Nodes: 4, Racks: 2, Output: output,
		Site: map[string]string{
			"yarn.scheduler.include-port-in-node-name": "true", // the nodes share a host
			"yarn.resourcemanager.am.max-attempts":     "10",
		},
	})
	if err != nil {
		return nil, err
	}
	client, err := rm.New(embedded.Dialer())
	if err != nil {
		return nil, errors.Join(err, embedded.Close())
	}
	return &Client{Client: client, Embedded: embedded}, nil
}

func show(c *yarntest.Container, _, line string) {
	name := cmp.Or(c.Getenv("YARNAM_TASK"), c.ID.String())
	if c.Master {
		name = "master"
	}
	fmt.Printf("[%s] %s\n", name, line)
}

package yarntest

import (
	"bytes"
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/resourcemanager"
)

// newDialer writes the site directory, and returns a dialer with its settings.
func (c *Cluster) newDialer(instances []resourcemanager.Listeners) (*rpc.Dialer, error) {
	config := conf.New(c.site(instances))
	var xml bytes.Buffer
	if err := config.WriteXML(&xml); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(c.dir, "yarn-site.xml"), xml.Bytes(), 0o600); err != nil {
		return nil, err
	}
	opts := rpc.Options{Config: config, Logger: c.opts.Logger, Getenv: c.getenv}
	if c.opts.InMemory {
		opts.Dial = c.memory.Dial
		opts.Listen = func(_ context.Context, _, address string) (net.Listener, error) { return c.memory.Listen(address) }
	}
	return rpc.NewDialer(opts)
}

func (c *Cluster) site(instances []resourcemanager.Listeners) map[string]string {
	const rm = "yarn.resourcemanager."
	files := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(c.dir), "fs")}
	site := map[string]string{
		"fs.defaultFS":                                     files.String(),
		rm + "connect.retry-interval.ms":                   "1000",
		rm + "work-preserving-recovery.scheduling-wait-ms": "0",
	}
	if c.opts.HA {
		site[rm+"ha.enabled"], site[rm+"ha.rm-ids"], site[rm+"cluster-id"] = "true", "rm1,rm2", "yarntest"
	}
	for i, l := range instances {
		id := ""
		if c.opts.HA {
			id = ".rm" + strconv.Itoa(i+1)
		}
		site[rm+"hostname"+id] = c.rmHost(i)
		site[rm+"address"+id] = l.Client.Addr().String()
		site[rm+"scheduler.address"+id] = l.Scheduler.Addr().String()
		site[rm+"resource-tracker.address"+id] = l.Tracker.Addr().String()
	}
	maps.Copy(site, c.opts.Site)
	return site
}

// getenv is the process's environment, without what belongs to another cluster.
func (c *Cluster) getenv(key string) string {
	switch {
	case key == "HADOOP_CONF_DIR":
		return c.dir
	case key == "XDG_CACHE_HOME": // where Submit keeps notes, which should not outlast the cluster
		return filepath.Join(c.dir, "cache")
	case key == "YARN_CONF_DIR", key == "HADOOP_PROXY_USER", key == "CONTAINER_ID", key == amenv.Site, strings.HasPrefix(key, "HADOOP_TOKEN"):
		return ""
	}
	return os.Getenv(key)
}

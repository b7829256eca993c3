package hadoop

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	nameService   = "yarnam"
	nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"
)

// ActiveNameNode returns the NameNode that was last made active.
func (c *Cluster) ActiveNameNode() Daemon {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.activeNN
}

// FailOverNameNode makes the standby NameNode active. If the active one is
// running, it becomes the standby first; kill it beforehand for a crash. A
// NameNode that is started again comes back as a standby.
func (c *Cluster) FailOverNameNode(t testing.TB) {
	t.Helper()
	if !c.opts.NameNodeHA {
		t.Fatal("hadoop: FailOverNameNode needs Options.NameNodeHA")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	from, to := NN1, NN2
	if c.activeNN == NN2 {
		from, to = to, from
	}
	if c.daemons[from].running() {
		must(t, c.haAdmin("-transitionToStandby", string(from)))
	}
	must(t, c.activate(to))
	c.activeNN = to
}

// Observe makes a standby NameNode an observer, or an observer a standby again.
func (c *Cluster) Observe(t testing.TB, name Daemon, on bool) {
	t.Helper()
	transition := "-transitionToStandby"
	if on {
		transition = "-transitionToObserver"
	}
	must(t, c.haAdmin(transition, string(name)))
}

func (c *Cluster) activate(name Daemon) error {
	return c.haAdmin("-transitionToActive", "--forceactive", string(name))
}

func (c *Cluster) haAdmin(args ...string) error {
	return run(c.client(Superuser, nil, append([]string{"org.apache.hadoop.hdfs.tools.DFSHAAdmin"}, args...)...))
}

func (c *Cluster) startHDFS() error {
	if err := os.Mkdir(c.path("edits"), 0o755); err != nil {
		return err
	}
	if err := run(c.java(Superuser, []string{c.path(string(NN1))}, nameNodeClass, "-format", "-force")); err != nil {
		return err
	}
	if c.opts.NameNodeHA {
		if err := os.CopyFS(c.path(string(NN2), "name"), os.DirFS(c.path(string(NN1), "name"))); err != nil {
			return err
		}
	}
	if err := c.start(slices.Concat(c.opts.nameNodes(), c.opts.dataNodes())...); err != nil {
		return err
	}
	if c.opts.NameNodeHA {
		if err := c.activate(NN1); err != nil {
			return err
		}
	}
	return c.makeDirectories()
}

// configureHDFS adds the settings of HDFS to the site, and returns its daemons.
func (c *Cluster) configureHDFS() []role {
	if c.opts.DataNodes == 0 {
		return nil
	}
	maps.Copy(c.site, settings{
		"dfs.replication":                 strconv.Itoa(min(c.opts.DataNodes, 3)),
		"dfs.heartbeat.interval":          "1",
		"dfs.namenode.safemode.extension": "0",
		// The datanodes share one machine, so none is busier than another.
		"dfs.namenode.redundancy.considerLoad": "false",
	})
	var roles []role
	for _, name := range c.opts.nameNodes() {
		roles = append(roles, c.nameNode(name))
	}
	for _, name := range c.opts.dataNodes() {
		roles = append(roles, c.dataNode(name))
	}
	return roles
}

func (c *Cluster) nameNode(name Daemon) role {
	r := role{
		name: name, user: Superuser, args: []string{nameNodeClass}, address: c.freeAddress(), web: c.freeAddress(), ready: logged("RPC up at"),
		own: settings{"dfs.namenode.name.dir": "file://" + c.path(string(name), "name")},
	}
	if !c.opts.NameNodeHA {
		c.site["fs.defaultFS"] = "hdfs://" + r.address
		c.site["dfs.namenode.http-address"] = r.web
		return r
	}
	id := nameService + "." + string(name)
	maps.Copy(c.site, settings{
		"fs.defaultFS":                                      "hdfs://" + nameService,
		"dfs.nameservices":                                  nameService,
		"dfs.client.failover.random.order":                  "false", // so that a test knows which NameNode is tried first
		"dfs.ha.namenodes." + nameService:                   "nn1,nn2",
		"dfs.namenode.rpc-address." + id:                    r.address,
		"dfs.namenode.http-address." + id:                   r.web,
		"dfs.client.failover.proxy.provider." + nameService: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	})
	r.own["dfs.ha.namenode.id"] = string(name)
	r.own["dfs.namenode.shared.edits.dir"] = "file://" + c.path("edits")
	return r
}

func (c *Cluster) dataNode(name Daemon) role {
	address := c.freeAddress()
	return role{
		name: name, user: Superuser, args: []string{"org.apache.hadoop.hdfs.server.datanode.DataNode"}, address: address,
		own: eager(settings{
			"dfs.datanode.hostname":     c.host,
			"dfs.datanode.address":      address,
			"dfs.datanode.ipc.address":  c.freeAddress(),
			"dfs.datanode.http.address": c.freeAddress(),
			"dfs.datanode.data.dir":     "file://" + c.path(string(name), "data"),
		}),
		ready: func(log string) bool {
			serving := slices.DeleteFunc(c.opts.nameNodes(), func(nn Daemon) bool { return !c.daemons[nn].serving() })
			return strings.Count(log, "Successfully sent block report") >= max(1, len(serving))
		},
	}
}

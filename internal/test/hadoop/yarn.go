package hadoop

import (
	"fmt"
	"maps"
	"net"
	"strconv"
	"testing"
)

const (
	rmPackage = "org.apache.hadoop.yarn.server.resourcemanager."
	rmPrefix  = "yarn.resourcemanager."
	nmPrefix  = "yarn.nodemanager."
	csPrefix  = "yarn.scheduler.capacity."
)

const fairQueues = `<allocations>
  <queueMaxAMShareDefault>-1</queueMaxAMShareDefault>
  <queue name="root">
    <aclAdministerApps>` + Admin + `</aclAdministerApps>
    <queue name="default"/>
  </queue>
  <queuePlacementPolicy><rule name="specified"/><rule name="default"/></queuePlacementPolicy>
</allocations>
`

// ActiveRM waits until a ResourceManager that is not paused serves clients, and
// returns it.
func (c *Cluster) ActiveRM(t testing.TB) Daemon {
	t.Helper()
	name, err := c.activeRM()
	must(t, err)
	return name
}

// activeRM relies on a standby keeping its client port closed.
func (c *Cluster) activeRM() (Daemon, error) {
	var active []Daemon
	err := poll("one active ResourceManager", func() (bool, error) {
		active = nil
		for _, name := range c.opts.resourceManagers() {
			if d := c.daemons[name]; d.serving() && accepts(d.address) {
				active = append(active, name)
			}
		}
		return len(active) == 1, nil
	})
	if err != nil {
		return "", err
	}
	return active[0], nil
}

// NodeManager returns the daemon with a node id, given as host:port.
func (c *Cluster) NodeManager(t testing.TB, nodeID string) Daemon {
	t.Helper()
	for _, name := range c.opts.nodeManagers() {
		if c.Address(name) == nodeID {
			return name
		}
	}
	t.Fatalf("hadoop: no NodeManager has the id %s", nodeID)
	return ""
}

// configureYARN adds YARN's settings to the site, and returns its daemons.
func (c *Cluster) configureYARN() []role {
	maps.Copy(c.site, c.schedulerSettings())
	maps.Copy(c.site, settings{
		rmPrefix + "recovery.enabled":                            "true",
		rmPrefix + "store.class":                                 rmPackage + "recovery.FileSystemRMStateStore",
		rmPrefix + "fs.state-store.uri":                          "file://" + c.path("rmstore"),
		rmPrefix + "work-preserving-recovery.scheduling-wait-ms": "1000",
		rmPrefix + "connect.retry-interval.ms":                   "500",
		rmPrefix + "am.max-attempts":                             "10",
		// Left on, this hands the limits to cgroups, which are off, and nothing is killed.
		nmPrefix + "resource.memory.enforced": "false",
	})
	var roles []role
	if c.opts.needsZooKeeper() {
		roles = append(roles, c.zooKeeper())
	}
	if c.opts.RMHA {
		maps.Copy(c.site, c.rmHASettings())
	}
	for i, name := range c.opts.resourceManagers() {
		roles = append(roles, c.resourceManager(i, name))
	}
	for i, name := range c.opts.nodeManagers() {
		roles = append(roles, c.nodeManager(i, name))
	}
	return roles
}

func (c *Cluster) schedulerSettings() settings {
	s := settings{
		"yarn.scheduler.include-port-in-node-name": "true",
		csPrefix + "root.queues":                   "default",
		csPrefix + "root.default.capacity":         "100",
		csPrefix + "maximum-am-resource-percent":   "1",
	}
	if c.opts.FairScheduler {
		s[rmPrefix+"scheduler.class"] = rmPackage + "scheduler.fair.FairScheduler"
		s["yarn.scheduler.fair.allocation.file"] = c.path("conf", "fair-scheduler.xml")
	}
	if !c.opts.Stock {
		maps.Copy(s, settings{
			rmPrefix + "nodemanagers.heartbeat-interval-ms":               "100",
			"yarn.scheduler.minimum-allocation-mb":                        "128",
			"yarn.scheduler.increment-allocation-mb":                      "128",
			csPrefix + "per-node-heartbeat.maximum-offswitch-assignments": "1000",
			csPrefix + "per-node-heartbeat.maximum-container-assignments": "1000",
			"yarn.scheduler.fair.assignmultiple":                          "true",
			"yarn.scheduler.fair.update-interval-ms":                      "100",
		})
	}
	return s
}

func (c *Cluster) rmHASettings() settings {
	return settings{
		"hadoop.zk.address":        c.zooKeeperAddress,
		"hadoop.zk.timeout-ms":     "4000",
		rmPrefix + "zk-address":    c.zooKeeperAddress,
		rmPrefix + "zk-timeout-ms": "4000",
		rmPrefix + "ha.enabled":    "true",
		rmPrefix + "ha.rm-ids":     "rm1,rm2",
		rmPrefix + "cluster-id":    "yarnam",
		rmPrefix + "store.class":   rmPackage + "recovery.ZKRMStateStore",
	}
}

func (c *Cluster) zooKeeper() role {
	port := FreePort()
	c.zooKeeperAddress = net.JoinHostPort(c.host, port)
	return role{
		name: ZooKeeper, address: c.zooKeeperAddress, ready: logged("binding to port"),
		args: []string{
			"-Dzookeeper.admin.enableServer=false", "-Dzookeeper.forceSync=no", "-Dzookeeper.preAllocSize=1024",
			"org.apache.zookeeper.server.ZooKeeperServerMain", c.path("zk", "zoo.cfg"),
		},
		files: map[string]string{"zoo.cfg": fmt.Sprintf(
			"tickTime=500\nmaxSessionTimeout=60000\ndataDir=%s\nclientPort=%s\nclientPortAddress=127.0.0.1\n", c.path("zk", "data"), port)},
	}
}

func (c *Cluster) resourceManager(i int, name Daemon) role {
	suffix := ""
	if c.opts.RMHA {
		suffix = "." + string(name)
	}
	addresses := map[string]string{}
	for key, defaultPort := range map[string]string{
		"scheduler.address": "8030", "resource-tracker.address": "8031", "address": "8032",
		"admin.address": "8033", "webapp.address": "8088",
	} {
		if c.opts.RMHostnames {
			host := "127.0.0." + strconv.Itoa(2+i)
			c.site[rmPrefix+"hostname"+suffix] = host
			addresses[key] = net.JoinHostPort(host, defaultPort)
		} else {
			addresses[key] = c.freeAddress()
			c.site[rmPrefix+key+suffix] = addresses[key]
		}
	}
	r := role{
		name: name, args: []string{rmPackage + "ResourceManager"},
		address: addresses["address"], web: addresses["webapp.address"],
		ready: logged("Transitioned to active state"), own: settings{},
	}
	if c.opts.Kerberos != "" {
		// Its web service then ignores the caller's name, and would hide from [Cluster.REST] what an application holds.
		r.own["hadoop.http.staticuser.user"] = Admin
	}
	if c.opts.RMHA {
		r.own[rmPrefix+"ha.id"] = string(name)
		r.ready = func(string) bool { return accepts(addresses["admin.address"]) }
	}
	return r
}

func (c *Cluster) nodeManager(i int, name Daemon) role {
	memoryMB := []int{80 << 10, 48 << 10}[i%2]
	dir := c.path(string(name))
	address, web := c.freeAddress(), c.freeAddress()
	return role{
		name: name, address: address, web: web, ready: logged("Registered with ResourceManager"), batch: !Has(SafeResync),
		classPath: c.opts.NodeClassPath,
		args:      []string{"-Dyarn.log.dir=" + dir + "/logs", "org.apache.hadoop.yarn.server.nodemanager.NodeManager"},
		own: eager(settings{
			nmPrefix + "hostname":                   c.host,
			nmPrefix + "address":                    address,
			nmPrefix + "webapp.address":             web,
			nmPrefix + "localizer.address":          c.freeAddress(),
			nmPrefix + "local-dirs":                 dir + "/local",
			nmPrefix + "log-dirs":                   dir + "/logs",
			nmPrefix + "resource.memory-mb":         strconv.Itoa(memoryMB),
			nmPrefix + "resource.cpu-vcores":        strconv.Itoa(memoryMB / 128),
			nmPrefix + "disk-health-checker.enable": "false",
			nmPrefix + "recovery.enabled":           strconv.FormatBool(c.opts.NMRecovery),
			nmPrefix + "recovery.supervised":        strconv.FormatBool(c.opts.NMRecovery),
			nmPrefix + "recovery.dir":               dir + "/recovery",
			// Hadoop 3's default list. Containers do not learn where the realm's krb5.conf is.
			nmPrefix + "env-whitelist": "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR," +
				"HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ",
		}),
	}
}

package hadoop

import (
	"errors"
	"strconv"
	"time"
)

// Options describe a cluster. The zero value is one ResourceManager with the
// capacity scheduler, the queue "default" and work-preserving recovery. As in
// production, ACLs are on, [Cluster.User] is nobody special, and nodes kill a
// container that exceeds its physical or virtual memory.
type Options struct {
	// NodeManagers is the number of nodes. They offer 80 and 48 GB in turn, and a vcore for each
	// 128 MB. The fair scheduler counts them, and parallel tests that run short wait for each other.
	NodeManagers int
	// DataNodes is the number of datanodes. With none there is no HDFS, and
	// fs.defaultFS is not set.
	DataNodes int

	// RMHA runs two ResourceManagers and ZooKeeper, with automatic failover.
	// The site files give each ResourceManager's addresses.
	RMHA bool
	// RMHostnames makes the site files of RMHA give only a host name for each
	// ResourceManager. They then listen on Hadoop's default ports, on
	// 127.0.0.2 and 127.0.0.3. It does not go with Kerberos.
	RMHostnames bool
	// NameNodeHA runs two NameNodes as the name service "yarnam". See
	// [Cluster.FailOverNameNode].
	NameNodeHA bool
	// Router puts an HDFS Router before the NameNode, as the name service [Routers], which also lists
	// one that is down. Its principal is not in the clients' site files.
	Router bool
	// NodeClassPath is added to the NodeManagers' class path. See [Jars].
	NodeClassPath []string
	// NMRecovery lets a restarted NodeManager take back its containers.
	NMRecovery bool

	// Kerberos makes the cluster secure. It is the value of
	// hadoop.rpc.protection: "authentication", "integrity", "privacy", or a
	// list of them.
	Kerberos string
	// TicketLifetime limits the life of the user's tickets, and forbids their
	// renewal. The default is a day, renewable.
	TicketLifetime time.Duration

	// KeyServers is the number of KMS daemons, at most 3. The site files name them all, and they hold
	// [ZoneKey] and [ClosedKey]. With Kerberos they demand SPNEGO or a token. See [Cluster.CreateZone].
	KeyServers int
	// KeyServerHTTPS makes them serve HTTPS, with a certificate that only the site's ssl-client.xml trusts.
	KeyServerHTTPS bool

	// FairScheduler replaces the capacity scheduler.
	FairScheduler bool
	// Stock keeps Hadoop's own node heartbeat (1 s), grants per heartbeat (one)
	// and minimum allocation (1024 MB), for 100 ms, 1000 and 128 MB.
	Stock bool
	// JVM holds options for the daemons' JVMs. They override the defaults, which
	// favour a quick start over speed.
	JVM []string
	// DaemonJVM adds options for single daemons.
	DaemonJVM map[Daemon][]string

	// Site adds or overrides settings, for daemons and clients. Each goes to
	// the file where it belongs, capacity-scheduler.xml and resource-types.xml
	// included. An empty value restores Hadoop's default. A value can name the
	// site directory as ${hadoop.conf.dir}.
	Site map[string]string
	// DaemonSite overrides settings for single daemons.
	DaemonSite map[Daemon]map[string]string
	// Files are written to the site directory by name, as executables: a
	// topology script, or a fair-scheduler.xml in place of the default one.
	Files map[string]string
}

func (o Options) validate() error {
	switch {
	case o.NodeManagers < 0 || o.DataNodes < 0:
		return errors.New("NodeManagers and DataNodes must not be negative")
	case o.NameNodeHA && o.DataNodes == 0:
		return errors.New("NameNodeHA needs DataNodes")
	case o.Router && (o.DataNodes == 0 || o.NameNodeHA):
		return errors.New("a Router needs DataNodes, without NameNodeHA")
	case o.RMHostnames && (!o.RMHA || o.Kerberos != ""):
		return errors.New("RMHostnames needs RMHA, without Kerberos")
	case o.KeyServers < 0 || o.KeyServers > 3 || o.KeyServerHTTPS && o.KeyServers == 0:
		return errors.New("KeyServers must be from 0 to 3, and KeyServerHTTPS needs one")
	case o.TicketLifetime != 0 && o.Kerberos == "":
		return errors.New("TicketLifetime needs Kerberos")
	}
	return nil
}

func (o Options) needsZooKeeper() bool {
	return o.RMHA || o.Kerberos != "" && (o.KeyServers > 1 || o.Router)
}

func (o Options) resourceManagers() []Daemon {
	if o.RMHA {
		return []Daemon{RM1, RM2}
	}
	return []Daemon{RM1}
}

func (o Options) nameNodes() []Daemon {
	switch {
	case o.NameNodeHA:
		return []Daemon{NN1, NN2}
	case o.DataNodes > 0:
		return []Daemon{NN1}
	}
	return nil
}

func (o Options) nodeManagers() []Daemon { return numbered(NM, o.NodeManagers) }
func (o Options) dataNodes() []Daemon    { return numbered(DN, o.DataNodes) }

func numbered(name func(int) Daemon, n int) []Daemon {
	daemons := make([]Daemon, n)
	for i := range daemons {
		daemons[i] = name(i + 1)
	}
	return daemons
}

// A Daemon names one process of a cluster.
type Daemon string

// The daemons that are not numbered freely. Without HA there is no RM2 or NN2.
const (
	RM1       Daemon = "rm1"
	RM2       Daemon = "rm2"
	NN1       Daemon = "nn1"
	NN2       Daemon = "nn2"
	Router    Daemon = "router"
	ZooKeeper Daemon = "zk"
	KDCDaemon Daemon = "kdc"
)

// NM names a NodeManager, counting from 1.
func NM(i int) Daemon { return Daemon("nm" + strconv.Itoa(i)) }

// DN names a datanode, counting from 1.
func DN(i int) Daemon { return Daemon("dn" + strconv.Itoa(i)) }

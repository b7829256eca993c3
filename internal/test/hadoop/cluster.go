package hadoop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Cluster is a running Hadoop. Its methods are safe for concurrent use. Those
// that take a test fail it on an error.
type Cluster struct {
	opts    Options
	hadoop  *installation
	dir     string
	host    string // the name of 127.0.0.1
	warden  *warden
	kdc     *KDC
	site    settings
	daemons map[Daemon]*daemon // fixed once the cluster is up

	zooKeeperAddress, kmsPort string

	training bool // the daemons list the classes that they load
	keepLogs atomic.Bool

	mu       sync.Mutex
	activeNN Daemon
}

// ConfDir returns the directory of the site files for clients.
func (c *Cluster) ConfDir() string { return c.path("conf") }

// Setting returns what the clients' site files say of key, such as an address.
func (c *Cluster) Setting(key string) string { return c.site[key] }

func (c *Cluster) path(parts ...string) string {
	return filepath.Join(c.dir, filepath.Join(parts...))
}

func startCluster(test string, opts Options) (*Cluster, error) {
	c, err := newCluster(opts)
	if err != nil {
		return nil, err
	}
	if err := c.awaitTurn(test); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := c.boot(); err != nil {
		c.keepLogs.Store(true)
		c.training = false
		c.stop()
		return nil, fmt.Errorf("%w\ndaemon logs are %s/*.log", err, c.dir)
	}
	notef("Hadoop %s is up in %s after %.1f s", Version(), c.dir, time.Since(began).Seconds())
	return c, nil
}

func newCluster(opts Options) (*Cluster, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	hadoop, err := install()
	if err != nil {
		return nil, err
	}
	names, err := net.LookupAddr("127.0.0.1")
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		opts: opts, hadoop: hadoop, host: strings.TrimSuffix(names[0], "."),
		daemons: map[Daemon]*daemon{}, activeNN: NN1,
	}
	if opts.KeyServers > 0 {
		err = hadoop.installKMS(c.host)
	}
	if opts.Router && err == nil {
		err = hadoop.installRouter()
	}
	return c, err
}

// awaitTurn queues for the machine, and leaves the turn with a new warden.
func (c *Cluster) awaitTurn(test string) error {
	wd, err := os.Getwd()
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s of %s (process %d)", test, wd, os.Getpid())
	ticket, err := takeTurn(filepath.Join(c.hadoop.cache, "queue"), name, func(owner string, ahead int) {
		notef("one cluster runs at a time; %d ahead; waiting for %s", ahead, owner)
	})
	if err != nil {
		return err
	}
	defer ticket.Close()
	if c.dir, err = os.MkdirTemp("", "yarnam-hadoop-"); err != nil {
		return err
	}
	c.warden, err = startWarden(c.dir, ticket)
	return err
}

// boot starts the daemons side by side. Each waits for those that it needs.
func (c *Cluster) boot() error {
	o := c.opts
	c.training = o.NodeManagers > 0 && o.DataNodes > 0 && c.hadoop.wantsArchive()
	if err := c.configure(); err != nil {
		return err
	}
	if o.Kerberos != "" {
		if err := c.startRealm(); err != nil {
			return err
		}
	}
	yarn := slices.Concat(o.resourceManagers(), o.nodeManagers())
	if o.needsZooKeeper() {
		if err := c.start(ZooKeeper); err != nil {
			return err
		}
	}
	if err := errors.Join(c.launch(yarn...), c.launchKMS(), c.launchRouter()); err != nil {
		return err
	}
	if o.DataNodes > 0 {
		if err := c.startHDFS(); err != nil {
			return err
		}
	}
	if err := c.awaitReady(slices.Concat(yarn, o.keyServers(), o.routers())...); err != nil {
		return err
	}
	_, err := c.activeRM()
	return err
}

func (c *Cluster) whole() bool {
	for _, d := range c.daemons {
		if !d.serving() {
			return false
		}
	}
	return true
}

func (c *Cluster) stop() {
	err := c.warden.sweep()
	if c.training {
		err = errors.Join(err, c.hadoop.buildArchive(c.glob("*.classes")))
	}
	if err != nil {
		notef("%v", err)
	}
	if !c.keepLogs.Load() {
		remove(c.dir)
		return
	}
	for _, bulky := range slices.Concat(c.glob("nm*/local"), c.glob("dn*/data"), c.glob("nn*/name")) {
		remove(bulky)
	}
}

func (c *Cluster) glob(pattern string) []string {
	paths, _ := filepath.Glob(c.path(pattern)) // the only error is a malformed pattern
	return paths
}

func (c *Cluster) freeAddress() string { return net.JoinHostPort(c.host, FreePort()) }

// java returns a JVM that the warden knows as the cluster's. Without Kerberos it acts as user.
func (c *Cluster) java(user string, classPath []string, args ...string) *exec.Cmd {
	flags := []string{
		"-Djava.security.krb5.conf=" + c.Krb5Conf(),
		"-Dlog4j.configuration=file:" + c.path("conf", "log4j.properties"),
	}
	cmd := c.hadoop.java(classPath, append(flags, args...)...)
	cmd.Env = c.daemonEnv()
	if c.opts.Kerberos == "" {
		cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+user)
	}
	return cmd
}

// daemonEnv leaves out the caller's own Hadoop and Kerberos settings.
func (c *Cluster) daemonEnv() []string {
	home := c.path("home")
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOME=" + home, "JAVA_HOME=" + c.hadoop.javaHome,
		"HADOOP_CONF_DIR=" + c.ConfDir(), "HADOOP_YARN_HOME=" + home, "HADOOP_COMMON_HOME=" + home, "HADOOP_HDFS_HOME=" + home,
		"KRB5_CONFIG=" + c.Krb5Conf(),
	}, noMetadata...)
}

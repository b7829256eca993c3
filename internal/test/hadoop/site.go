package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const log4j = `log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{1}: %m%n
`

// settings are Hadoop properties, whichever file they belong in.
type settings map[string]string

// write spreads the settings over the site files of dir.
func (s settings) write(dir string) error {
	files := map[string]settings{"core-site.xml": {}, "hdfs-site.xml": {}, "yarn-site.xml": {}, "resource-types.xml": {}, "capacity-scheduler.xml": {}}
	for key, value := range s {
		files[fileOf(key)][key] = value
	}
	for name, own := range files {
		if err := writeFile(filepath.Join(dir, name), own.xml()); err != nil {
			return err
		}
	}
	return nil
}

// xml returns the settings as one file, without those that are empty.
func (s settings) xml() string {
	var properties strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if s[key] != "" {
			fmt.Fprintf(&properties, "  <property><name>%s</name><value>%s</value></property>\n", html.EscapeString(key), html.EscapeString(s[key]))
		}
	}
	return "<configuration>\n" + properties.String() + "</configuration>\n"
}

func fileOf(key string) string {
	switch {
	case strings.HasPrefix(key, "yarn.scheduler.capacity."):
		return "capacity-scheduler.xml"
	case strings.HasPrefix(key, "yarn.resource-types"):
		return "resource-types.xml"
	case strings.HasPrefix(key, "yarn."):
		return "yarn-site.xml"
	case strings.HasPrefix(key, "dfs."):
		return "hdfs-site.xml"
	}
	return "core-site.xml"
}

// A role is what sets one Java daemon apart from the others.
type role struct {
	name      Daemon
	user      string   // whom it acts as without Kerberos; the default is [Admin]
	args      []string // JVM options, main class, arguments
	own       settings
	classPath []string          // jars that Hadoop's own lack
	files     map[string]string // for its directory
	address   string
	web       string
	ready     func(log string) bool
	batch     bool // its threads do not preempt those that wake them
}

// configure writes the site files and defines the daemons.
func (c *Cluster) configure() error {
	c.site = settings{
		"hadoop.conf.dir":               c.ConfDir(),
		"hadoop.tmp.dir":                c.path("tmp"),
		"hadoop.security.group.mapping": "org.apache.hadoop.security.ShellBasedUnixGroupsMapping",
	}
	maps.Copy(c.site, accessSettings())
	yarn, hdfs := c.configureYARN(), c.configureHDFS()
	roles := slices.Concat(yarn, hdfs, c.configureRouter(hdfs), c.configureKMS())
	if c.opts.Kerberos != "" {
		maps.Copy(c.site, c.secureSettings())
	}
	shared := maps.Clone(c.site)
	maps.Copy(c.site, c.opts.Site)

	errs := []error{c.site.write(c.ConfDir()), os.Mkdir(c.path("home"), 0o755)}
	files := map[string]string{"log4j.properties": log4j, "fair-scheduler.xml": fairQueues}
	maps.Copy(files, c.opts.Files)
	for name, text := range files {
		errs = append(errs, writeFile(c.path("conf", name), text))
	}
	// The HDFS jars lack their web applications, and are content with empty ones.
	for _, app := range []string{"hdfs", "datanode", "static"} {
		errs = append(errs, os.MkdirAll(c.path("web", "webapps", app), 0o755))
	}
	for _, r := range roles {
		site := maps.Clone(shared)
		maps.Copy(site, r.own)
		maps.Copy(site, c.opts.Site)
		maps.Copy(site, c.opts.DaemonSite[r.name])
		errs = append(errs, site.write(c.path(string(r.name))))
		for name, text := range r.files {
			errs = append(errs, writeFile(c.path(string(r.name), name), text))
		}
		c.define(r)
	}
	return errors.Join(errs...)
}

func (c *Cluster) define(r role) {
	name := string(r.name)
	args := slices.Concat(c.opts.JVM, c.opts.DaemonJVM[r.name], r.args)
	if c.training {
		args = append([]string{"-XX:DumpLoadedClassList=" + c.path(name+".classes")}, args...)
	}
	c.daemons[r.name] = &daemon{
		address: r.address, web: r.web, ready: r.ready, logPath: c.path(name + ".log"),
		command: func() *exec.Cmd {
			cmd := c.java(cmp.Or(r.user, Admin), append([]string{c.path(name), c.ConfDir(), c.path("web")}, r.classPath...), args...)
			if r.batch {
				return inBatch(cmd)
			}
			return cmd
		},
	}
}

// inBatch returns cmd under Linux's scheduling policy SCHED_BATCH.
func inBatch(cmd *exec.Cmd) *exec.Cmd {
	batch := exec.Command("chrt", append([]string{"--batch", "0"}, cmd.Args...)...)
	batch.Env, batch.Dir = cmd.Env, cmd.Dir
	return batch
}

// eager makes a daemon notice at once when its master begins to listen.
func eager(s settings) settings {
	s["ipc.client.connect.retry.interval"] = "200"
	s["ipc.client.connect.max.retries"] = "150"
	return s
}

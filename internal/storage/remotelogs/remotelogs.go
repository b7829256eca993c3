// Package remotelogs tells from the site's settings where NodeManagers aggregate containers' logs.
package remotelogs

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
)

// buckets is how many directories Hadoop 3 spreads a user's applications over.
const buckets = 10000

// Enabled reports whether nodes aggregate logs.
func Enabled(site *conf.Config) bool { return site.Bool("yarn.log-aggregation-enable", false) }

// Rolled reports whether nodes also do so while an application runs.
func Rolled(site *conf.Config) bool {
	seconds, _ := site.Int("yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds", 0) // no node starts with a bad value
	return Enabled(site) && seconds > 0
}

// Root returns the directory below which nodes write. They use the first of the site's formats.
func Root(site *conf.Config) string { return rootOf(site, formats(site)[0]) }

// Directories returns each place that an application's logs may have, by every format that the site lists
// and every release's layout. That of Hadoop 3 for the format that nodes write is first. One application can
// have several, if its nodes differ.
func Directories(site *conf.Config, user string, app records.ApplicationID) []string {
	var dirs []string
	add := func(root, parent string) {
		if dir := below(root, user+"/"+parent+"/"+app.String()); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	common := cmp.Or(site.Get("yarn.nodemanager.remote-app-log-dir-suffix"), "logs")
	for _, format := range formats(site) {
		root, own := rootOf(site, format), site.Get("yarn.log-aggregation."+format+".remote-app-log-dir-suffix")
		suffix := cmp.Or(own, common+"-"+strings.ToLower(format))
		add(root, fmt.Sprintf("bucket-%s/%04d", suffix, app.ID%buckets))
		add(root, suffix)
		if strings.Contains(site.Get("yarn.log-aggregation.file-controller."+format+".class"), "Indexed") {
			add(root, cmp.Or(own, common+"-ifile")) // Hadoop 2, whatever the site calls the format
		}
	}
	add(commonRoot(site), common) // Hadoop 2 gives TFile no settings of its own
	return dirs
}

func formats(site *conf.Config) []string {
	if listed := site.Strings("yarn.log-aggregation.file-formats"); len(listed) > 0 {
		return listed
	}
	return []string{"TFile"}
}

func rootOf(site *conf.Config, format string) string {
	return cmp.Or(site.Get("yarn.log-aggregation."+format+".remote-app-log-dir"), commonRoot(site))
}

func commonRoot(site *conf.Config) string {
	return cmp.Or(site.Get("yarn.nodemanager.remote-app-log-dir"), "/tmp/logs")
}

// below appends a relative path to a path or a URL.
func below(root, path string) string {
	if strings.Contains(root, ":/") {
		path = (&url.URL{Path: path}).EscapedPath()
	}
	return strings.TrimSuffix(root, "/") + "/" + path
}

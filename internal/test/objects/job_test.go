//go:build hadoop

package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// connectors returns Hadoop's own connectors. Six parts of the AWS SDK do for its bundle.
func connectors(t *testing.T) []string {
	artifacts := []string{"org.apache.hadoop:hadoop-aws:3.4.2", "org.apache.hadoop:hadoop-azure:3.4.2"}
	for _, part := range []string{"s3", "s3-transfer-manager", "apache-client", "netty-nio-client", "sts", "kms"} {
		artifacts = append(artifacts, "software.amazon.awssdk:"+part+":2.29.52")
	}
	return []string{hadoop.Jars(t, artifacts...), hadoop.Jar(t, "com.google.cloud.bigdataoss:gcs-connector:3.1.22:jar:shaded")}
}

// TestJobs runs a job whose AM crashes with each store as the default file system, on a cluster without HDFS. Only the
// submitter and the NodeManager have the keys to S3: the site files that containers read have none.
func TestJobs(t *testing.T) {
	program, jars := hadoop.Build(t, "internal/test/objects/am"), connectors(t)
	installAzurite(t)
	s3, gcs := startSeaweedFS(t), startFakeGCS(t)
	site := settings{"fs.azure.storage.emulator.account.name": "emulator"}
	maps.Copy(site, s3.site)
	maps.Copy(site, gcs.site)
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: 1, NodeClassPath: jars, Site: site, DaemonSite: map[hadoop.Daemon]settings{hadoop.NM(1): s3.keys},
	})
	startAzurite(t, "10000") // Hadoop knows the emulator at no other port, and one cluster runs at a time

	for name, root := range map[string]string{"SeaweedFS": s3.root, "Azurite": "wasb://box@emulator", "FakeGCS": gcs.root} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			config, err := conf.LoadDir(c.ConfDir())
			check(t, err)
			config = config.With(s3.keys).With(settings{"fs.defaultFS": root})
			d, err := rpc.NewDialer(rpc.Options{Config: config, Credentials: rpc.NewCredentials(c.User()), Getenv: c.Getenv})
			check(t, err)
			files, err := dfs.New(d)
			check(t, err)
			defer files.Close()

			job := amcrash.Start(ctx, t, c, d, rm.Spec{Program: program})
			staged := filesBelow(ctx, t, files, "/user/"+c.User()+"/.yarnam") // with the cache, which holds the site file
			for _, want := range []string{"/site.xml", "/changelog/log"} {
				if !strings.Contains(fmt.Sprint(staged), want) {
					t.Errorf("the staging root lacks %s: %v", want, staged)
				}
			}
			for _, file := range staged {
				text, err := files.ReadFile(ctx, file)
				if !errors.Is(err, fs.ErrNotExist) { // else the log has just been compacted
					check(t, err)
				}
				if strings.Contains(string(text), s3Secret) {
					t.Errorf("%s holds the key", file)
				}
			}
			job.CrashAndFinish(ctx, t)

			shown := fmt.Sprint(c.Log(t, hadoop.RM1), c.Log(t, hadoop.NM(1)),
				c.AppLogs(t, job.App.String(), "stderr"), c.AppLogs(t, job.App.String(), "launch_container.sh"))
			if strings.Contains(shown, s3Secret) {
				t.Error("a log shows the key")
			}
		})
	}
}

func filesBelow(ctx context.Context, t *testing.T, files *dfs.FS, dir string) (urls []string) {
	infos, err := files.List(ctx, dir)
	check(t, err)
	for _, info := range infos {
		if info.Dir {
			urls = append(urls, filesBelow(ctx, t, files, info.URL)...)
		} else {
			urls = append(urls, info.URL)
		}
	}
	return urls
}

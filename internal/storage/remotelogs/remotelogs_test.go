package remotelogs

import (
	"slices"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
)

func TestDirectories(t *testing.T) {
	const app = "/application_7_12345"
	id, err := records.ParseApplicationID(app[1:])
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		site map[string]string
		root string
		want []string
	}{
		{root: "/tmp/logs", want: []string{"/tmp/logs/al/bucket-logs-tfile/2345" + app, "/tmp/logs/al/logs-tfile" + app, "/tmp/logs/al/logs" + app}},
		{
			site: map[string]string{
				"yarn.log-aggregation.file-formats":                    " Quick , TFile ",
				"yarn.log-aggregation.file-controller.Quick.class":     "LogAggregationIndexedFileController",
				"yarn.log-aggregation.Quick.remote-app-log-dir":        "s3a://b/",
				"yarn.log-aggregation.TFile.remote-app-log-dir-suffix": "t",
				"yarn.nodemanager.remote-app-log-dir":                  "/l",
				"yarn.nodemanager.remote-app-log-dir-suffix":           "x",
			},
			root: "s3a://b/",
			want: []string{
				"s3a://b/al/bucket-x-quick/2345" + app, "s3a://b/al/x-quick" + app, "s3a://b/al/x-ifile" + app,
				"/l/al/bucket-t/2345" + app, "/l/al/t" + app, "/l/al/x" + app,
			},
		},
	} {
		site := conf.New(tc.site)
		if got := Directories(site, "al", id); !slices.Equal(got, tc.want) || Root(site) != tc.root {
			t.Errorf("%v gives %s and %q, want %s and %q", tc.site, Root(site), got, tc.root, tc.want)
		}
	}
}

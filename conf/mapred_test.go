package conf

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheStagingDirectoryComesFromMapReduce(t *testing.T) {
	const sound = `<configuration><property name="yarn.app.mapreduce.am.staging-dir" value=" /stage/${team} "/><property name="team" value="theirs"/></configuration>`
	for text, want := range map[string]string{sound: "/stage/ours", "<configuration": ""} {
		dir := t.TempDir()
		for name, text := range map[string]string{"mapred-site.xml": text, "core-site.xml": `<configuration><property name="team" value="ours"/></configuration>`} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if c, err := LoadDir(dir); err != nil || c.Get(mapReduceStagingKey) != want {
			t.Errorf("%s gave %v, %v; want %q", text, c, err, want)
		}
	}
}

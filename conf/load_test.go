package conf_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/yarnam/yarnam/conf"
)

const fixtures = "../testdata/site"

// files maps paths below a site directory to their contents.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func site(body ...string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + "\n" + strings.Join(body, "\n") + "\n</configuration>\n"
}

func prop(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

func include(href string) string { return `<xi:include href="` + href + `"/>` }

func mustLoad(t testing.TB, dir string) *conf.Config {
	t.Helper()
	c, err := conf.LoadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestValues(t *testing.T) {
	const final = `<property><name>k</name><value>first</value><final>%s</final></property>`
	const fallback = `<xi:include href="more.xml"><xi:fallback><property name="k" value="fallback"/></xi:fallback></xi:include>`
	core := func(body ...string) files { return files{"core-site.xml": site(body...)} }
	for name, tc := range map[string]struct {
		files files
		want  string
	}{
		"last wins":            {core(prop("k", "1"), prop("k", "2")), "2"},
		"later file wins":      {files{"yarn-site.xml": site(prop("k", "yarn")), "hdfs-site.xml": site(prop("k", "hdfs"))}, "yarn"},
		"final":                {core(fmt.Sprintf(final, "true"), prop("k", "2")), "first"},
		"final must be exact":  {core(fmt.Sprintf(final, "TRUE"), prop("k", "2")), "2"},
		"final with no value":  {core(prop("k", "1"), `<property name="k" final="true"/>`, prop("k", "2")), "1"},
		"empty element":        {core(prop("k", "1"), prop("k", "")), "1"},
		"empty attribute":      {core(prop("k", "1"), `<property name="k" value=""/>`), ""},
		"no name":              {core(prop("k", "1"), "<property><value>2</value></property>"), "1"},
		"only name is trimmed": {core(prop(" k\n", " 1 ")), " 1 "},
		"CDATA and comments":   {core(prop("k", "a<![CDATA[<&>]]><!-- no -->b&#233;")), "a<&>bé"},
		"deprecated key":       {core(prop("fs.default.name", "hdfs://a"), prop("k", "${fs.defaultFS}")), "hdfs://a"},
		"defaults in between":  {core(prop("yarn.http.policy", "HTTPS_ONLY"), prop("k", "${yarn.http.policy}")), "HTTP_ONLY"},
		"entity":               {files{"core-site.xml": `<!DOCTYPE configuration [<!ENTITY e "text">]>` + site(prop("k", "&e;"))}, "text"},
		"fallback taken":       {core(fallback), "fallback"},
		"fallback not taken":   {files{"core-site.xml": site(fallback), "more.xml": site(prop("k", "more"))}, "more"},
		"include is in place":  {files{"core-site.xml": site(include("a.xml"), prop("k", "2")), "a.xml": prop("k", "1")}, "2"},
		"include from include": {files{"core-site.xml": site(include("d/a.xml")), "d/a.xml": site(include("b.xml")), "d/b.xml": prop("k", "b")}, "b"},
		"same include twice":   {files{"core-site.xml": site(include("a.xml"), prop("k", "2"), include("a.xml")), "a.xml": prop("k", "1")}, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, ok := mustLoad(t, tc.files.write(t)).Lookup("k"); !ok || got != tc.want {
				t.Errorf("got %q, %v; want %q", got, ok, tc.want)
			}
		})
	}
}

func TestIncludeByAbsoluteName(t *testing.T) {
	path := filepath.Join(files{"a b.xml": site(prop("k", "v"))}.write(t), "a b.xml")
	for _, href := range []string{path, "file://" + strings.ReplaceAll(path, " ", "%20")} {
		c := mustLoad(t, files{"core-site.xml": site(include(href))}.write(t))
		if c.Get("k") != "v" || c.Files()[1] != path || c.Source("k") != path+":2" {
			t.Errorf("%s: k = %q from %q; files %v", href, c.Get("k"), c.Source("k"), c.Files())
		}
	}
}

func TestRefusals(t *testing.T) {
	doubling := files{"yarn-site.xml": site(include("0.xml")), "30.xml": site()}
	for i := range 30 {
		next := include(fmt.Sprint(i+1, ".xml"))
		doubling[fmt.Sprint(i, ".xml")] = site(next, next)
	}
	yarn := func(text string) files { return files{"yarn-site.xml": text} }
	doctype := func(entities, value string) files {
		return yarn("<!DOCTYPE configuration [" + entities + "]>" + site(prop("k", value)))
	}
	for name, tc := range map[string]struct {
		files files
		want  []string
	}{
		"no site file":     {files{"README": ""}, []string{"no core-site.xml"}},
		"empty":            {yarn(""), []string{"yarn-site.xml:1:", "no <configuration>"}},
		"mismatched tag":   {yarn(site("", "<property><name>k</value>")), []string{"yarn-site.xml:3:", "malformed"}},
		"cut short":        {yarn("<configuration>\n<property>"), []string{"yarn-site.xml:2:", "EOF"}},
		"two roots":        {yarn(site() + prop("k", "v")), []string{"yarn-site.xml:4:", "after the end"}},
		"not XML":          {yarn("k=v"), []string{"yarn-site.xml:1:", "outside the root"}},
		"bare ampersand":   {yarn(site(prop("password", "a&hunter2"))), []string{"yarn-site.xml:2:", "&amp;"}},
		"undeclared bytes": {yarn(site(prop("k", "\xe9"))), []string{"yarn-site.xml:2:", "save the file as UTF-8"}},
		"unknown encoding": {yarn(`<?xml version="1.0" encoding="klingon"?>` + site()), []string{"yarn-site.xml:1:", "klingon"}},
		"missing include":  {yarn(site(include("gone.xml"))), []string{"yarn-site.xml:2:", "gone.xml"}},
		"bad include":      {files{"yarn-site.xml": site(include("a.xml")), "a.xml": "\n\n<"}, []string{"yarn-site.xml:2:", "a.xml:3:"}},
		"directory":        {files{"yarn-site.xml": site(include("d")), "d/a": ""}, []string{"not a regular file"}},
		"cycle":            {files{"yarn-site.xml": site(include("a.xml")), "a.xml": site(include("./yarn-site.xml"))}, []string{"include cycle", "a.xml:2:"}},
		"remote include":   {yarn(site(include("http://me:hunter2@127.0.0.1:1/a.xml"))), []string{"remote include", "http://127.0.0.1:1/a.xml"}},
		"include bomb":     {doubling, []string{"too many includes"}},
		"too large":        {yarn(site(strings.Repeat(" ", 16<<20))), []string{"yarn-site.xml", "too large"}},
		"too deep":         {yarn(strings.Repeat("<value>", 1000)), []string{"yarn-site.xml:1:", "nested over"}},
		"external entity":  {doctype(`<!ENTITY e SYSTEM "a.xml">`, "&e;"), []string{`external entity "e"`}},
		"nested entities":  {doctype(`<!ENTITY a "x"><!ENTITY b "&a;&a;">`, "&b;"), []string{`entity "b" refused`}},
		"entity bomb":      {doctype(`<!ENTITY e "`+strings.Repeat("x", 5000)+`">`, strings.Repeat("&e;", 5000)), []string{`entity "e"`, "too large"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := conf.LoadDir(tc.files.write(t))
			wantError(t, err, tc.want...)
			if strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error shows a password: %v", err)
			}
		})
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean, err := os.ReadFile(fixtures + "/single/yarn-site.xml")
	if err != nil {
		t.Fatal(err)
	}
	want := maps.Collect(mustLoad(t, files{"yarn-site.xml": string(clean)}.write(t)).All())
	if got := want["site.owner"]; got != "Équipe données & calcul" {
		t.Fatalf("site.owner = %q", got)
	}
	for name, tc := range map[string]struct {
		declared string
		actual   encoding.Encoding
	}{
		"CRLF alone":               {"UTF-8", unicode.UTF8},
		"BOM":                      {"UTF-8", unicode.UTF8BOM},
		"BOM, stale declaration":   {"ISO-8859-1", unicode.UTF8BOM},
		"UTF-16LE":                 {"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		"UTF-16BE, declared UTF-8": {"UTF-8", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		"UTF-8, declared UTF-16":   {"utf-16", unicode.UTF8},
		"Latin-1":                  {"ISO-8859-1", charmap.ISO8859_1},
		"Windows-1252":             {"windows-1252", charmap.Windows1252},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := tc.actual.NewEncoder().String(strings.NewReplacer("UTF-8", tc.declared, "\n", "\r\n").Replace(string(clean)))
			if err != nil {
				t.Fatal(err)
			}
			got := maps.Collect(mustLoad(t, files{"yarn-site.xml": text}.write(t)).All())
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLoadSearchesTheEnvironment(t *testing.T) {
	hadoop := files{"core-site.xml": site(prop("core", "hadoop"))}.write(t)
	yarn := files{"core-site.xml": site(prop("core", "yarn")), "yarn-site.xml": site(prop("yarn", "yarn"))}.write(t)
	home := files{"etc/hadoop/core-site.xml": site(prop("core", "home"))}.write(t)
	load := func(env map[string]string) (*conf.Config, error) {
		return conf.Load(func(name string) string { return env[name] })
	}
	for want, env := range map[string]map[string]string{
		"/":           {},
		"home/":       {"HADOOP_HOME": home},
		"hadoop/":     {"HADOOP_CONF_DIR": hadoop, "HADOOP_HOME": "/missing"},
		"yarn/yarn":   {"YARN_CONF_DIR": yarn},
		"hadoop/yarn": {"HADOOP_CONF_DIR": hadoop, "YARN_CONF_DIR": yarn},
	} {
		c, err := load(env)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Get("core") + "/" + c.Get("yarn"); got != want || c.Found() != (len(env) > 0) {
			t.Errorf("%v: got %q, found %v; want %q", env, got, c.Found(), want)
		}
	}
	_, err := load(map[string]string{"HADOOP_CONF_DIR": hadoop + "/typo"})
	wantError(t, err, "HADOOP_CONF_DIR", "typo")
	_, err = load(map[string]string{"YARN_CONF_DIR": yarn + "/yarn-site.xml"})
	wantError(t, err, "YARN_CONF_DIR", "is a file")
}

// FuzzLoad checks that any file loads or is refused by name, and that what loads survives WriteXML.
func FuzzLoad(f *testing.F) {
	paths, err := filepath.Glob(fixtures + "/*/*.xml")
	if err != nil || len(paths) == 0 {
		f.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	f.Add(`<!DOCTYPE c [<!ENTITY e "${k}">]>` + site(prop("k", "${j}${env.X:-y}"), prop("j", "&e;")))
	outside := regexp.MustCompile(`href\s*=\s*["'](/|[^"']*(\.\.|[:&]))`)
	f.Fuzz(func(t *testing.T, text string) {
		if outside.MatchString(text) {
			t.Skip("an include could leave the test's directory")
		}
		c, err := conf.LoadDir(files{"yarn-site.xml": text}.write(t))
		if err != nil {
			wantError(t, err, "yarn-site.xml")
			return
		}
		_, _ = c.ResourceManagers(conf.SchedulerPort)
		_, _ = c.NameNodes("")
		var written bytes.Buffer
		if err := c.WriteXML(&written); err != nil {
			t.Fatal(err)
		}
		again := mustLoad(t, files{"yarn-site.xml": written.String()}.write(t))
		if diff := cmp.Diff(maps.Collect(c.All()), maps.Collect(again.All())); diff != "" {
			t.Error(diff)
		}
	})
}

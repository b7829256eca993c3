package conf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Limits on one load, includes and entities counted. Real sites stay far below them.
const (
	maxBytes = 16 << 20
	maxFiles = 1000
	maxDepth = 100 // of elements
)

// Load reads the site files that the yarn command would, from the first of these places:
//
//   - HADOOP_CONF_DIR and YARN_CONF_DIR, each file from the first of the two that has it;
//   - the installation in HADOOP_HOME;
//   - that of HADOOP_PREFIX, HADOOP_COMMON_HOME or HADOOP_LIBEXEC_DIR, or of a yarn on the PATH, which is not run;
//   - /etc/hadoop/conf or /etc/hadoop, unless getenv hides the process's PATH.
//
// In the first two cases a missing directory, or no site file, is an error. If no place has site
// files, Load returns the defaults, and [Config.Found] is false.
//
// In a container that rm.Submit has prepared, the submitter's settings are laid over those of the
// node, whose files may then be missing.
//
// getenv also serves ${env.NAME} references; nil means [os.Getenv].
func Load(getenv func(string) string) (*Config, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	c, err := loadSite(getenv)
	return withSubmitter(getenv, c, err)
}

func loadSite(getenv func(string) string) (*Config, error) {
	c := New(nil)
	c.lookupEnv = func(name string) (string, bool) {
		// getenv cannot tell empty from unset; the process's own environment can.
		value := getenv(name)
		own, set := os.LookupEnv(name)
		return value, value != "" || set && own == ""
	}
	found, err := search(getenv, systemDirs())
	if err != nil {
		return nil, err
	}
	if len(found.dirs) == 0 {
		return c, nil
	}
	return load(found, c.lookupEnv)
}

// LoadDir reads the site files in dir, of which there must be at least one.
func LoadDir(dir string) (*Config, error) {
	if err := checkDir(dir); err != nil {
		return nil, fmt.Errorf("conf: %w", err)
	}
	return load(place{[]string{dir}, fromProgram}, os.LookupEnv)
}

// Resource reads one more file from the directories of the site files, such as ssl-client.xml. The
// result holds that file's settings alone. If there is no such file, the error matches [fs.ErrNotExist].
func (c *Config) Resource(name string) (*Config, error) {
	path, ok := find(name, c.dirs)
	if !ok {
		return nil, fmt.Errorf("conf: no %s beside the site files: %w", name, fs.ErrNotExist)
	}
	l := newLoader(c.dirs)
	if err := l.read(path); err != nil {
		return nil, fmt.Errorf("conf: %w", err)
	}
	return &Config{settings: l.settings, final: l.final, dirs: c.dirs, origin: c.origin, files: l.files, lookupEnv: c.lookupEnv}, nil
}

func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name the directory that holds it", dir)
	}
	return err
}

func load(from place, lookupEnv func(string) (string, bool)) (*Config, error) {
	dirs := from.dirs
	l := newLoader(dirs)
	for _, layer := range layers() {
		for key, value := range layer.defaults {
			l.set(key, setting{value: value})
		}
		if path, ok := find(layer.file, dirs); ok {
			if err := l.read(path); err != nil {
				return nil, fmt.Errorf("conf: %w", err)
			}
		}
	}
	if len(l.files) == 0 {
		return nil, fmt.Errorf("conf: no core-site.xml, hdfs-site.xml or yarn-site.xml in %s: %w", strings.Join(dirs, " or "), fs.ErrNotExist)
	}
	l.borrowFromMapReduce()
	return &Config{settings: l.settings, final: l.final, dirs: dirs, origin: from.origin, files: l.files, lookupEnv: lookupEnv}, nil
}

// find returns the first place where name exists, or might but for an error that reading it will report.
func find(name string, dirs []string) (string, bool) {
	if filepath.IsAbs(name) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path, true
		}
	}
	return "", false
}

// A loader gathers the settings of several files.
type loader struct {
	dirs     []string
	settings map[string]setting
	final    map[string]bool
	files    []string
	reading  []fs.FileInfo // the chain of includes
	bytes    int64         // read so far
}

func newLoader(dirs []string) *loader {
	return &loader{dirs: dirs, settings: map[string]setting{}, final: map[string]bool{}}
}

func (l *loader) set(key string, s setting) {
	if !l.final[key] {
		l.settings[key] = s
	}
}

// spend counts n more bytes against the limit.
func (l *loader) spend(n int64) error {
	if l.bytes += n; l.bytes > maxBytes {
		return fmt.Errorf("the site files are too large: over %d MiB in all", maxBytes>>20)
	}
	return nil
}

func (l *loader) read(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case slices.ContainsFunc(l.reading, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
		return fmt.Errorf("include cycle: %s is already being read", path)
	case len(l.files) == maxFiles:
		return fmt.Errorf("%s: too many includes: over %d files in all", path, maxFiles)
	}
	data, err := l.contents(path)
	if err != nil {
		return err
	}
	l.files = append(l.files, path)
	l.reading = append(l.reading, info)
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	return l.parse(path, data)
}

func (l *loader) contents(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if err := l.spend(int64(len(data))); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// include reads the file that href names in the file from, and reports whether it exists.
// The site directories come first, as Hadoop's class path does.
func (l *loader) include(href, from string) (bool, error) {
	// A scheme of one letter is a Windows drive.
	if u, err := url.Parse(href); err == nil && len(u.Scheme) > 1 {
		if u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			return false, fmt.Errorf("remote include of %s://%s%s refused; copy that file beside this one", u.Scheme, u.Host, u.Path)
		}
		href = u.Path + u.Opaque
	}
	path, ok := find(href, append(slices.Clip(l.dirs), filepath.Dir(from)))
	if !ok {
		return false, nil
	}
	return true, l.read(path)
}

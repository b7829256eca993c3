package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/internal/wire/amenv"
)

const sensitiveKeys = "hadoop.security.sensitive-config-keys"

var (
	// secretName matches the keys that Hadoop hides by default, and other names for a password, key or token.
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passphrase|([._-]|key|store)pass$|pwd$|secret|credentials?$|username$|` +
		`tokens?$|token\.files$|[._-]key$|(access|api|private|encryption).?key|account\.key|\.sas\.|zk[.-]auth$`)
	// secretValue matches a password inside a URL, a connection string or Java's options.
	secretValue = regexp.MustCompile(`(?i)://[^/\s@]*:[^/\s@]*@|(passw(or)?d|pwd|secret)\w*\s*=`)
	// clientKey matches the keys that a client needs in order to reach YARN and HDFS.
	clientKey = regexp.MustCompile(`^(yarn\.|dfs\.|ipc\.|fs\.(defaultFS$|viewfs\.|\w+\.impl$)|hadoop\.rpc\.|hadoop\.security\.(auth|token\.service|kms\.|key\.provider\.))`)
	// resourceManagerKey matches the keys that together say how to reach the ResourceManager.
	resourceManagerKey = regexp.MustCompile(`^yarn\.(resourcemanager\.(ha\.|cluster-id|(.*\.)?(hostname|address)(\.|$))|` +
		`federation\.|client\.failover-proxy-provider|nodemanager\.(amrmproxy|distributed-scheduling)\.enabled)`)
	// machineKey matches keys whose values are paths or addresses of one machine.
	machineKey = regexp.MustCompile(`^(net\.topology\.|yarn\.nodemanager\.|hadoop\.tmp\.dir$|yarnam\.tls\.ca-file$)`)
)

// Portable returns a copy of c that may be sent to other machines. Its references are resolved, as
// variables differ there. It lacks passwords, keys and tokens: the keys that are named like one or
// match hadoop.security.sensitive-config-keys, and the values that hold one or refer to one.
func (c *Config) Portable() *Config {
	isSecret := c.secretKeys()
	values := map[string]string{}
	for key, s := range c.settings {
		if s.source == "" {
			continue
		}
		private := isSecret(key)
		value, _ := expandWith(s.value, func(name string) (string, bool) {
			private = private || isSecret(name)
			return c.variable(name)
		})
		if !private && !secretValue.MatchString(value) {
			values[key] = value
		}
	}
	return New(values)
}

// secretKeys returns the test for the name of a secret.
func (c *Config) secretKeys() func(name string) bool {
	tests := []func(string) bool{secretName.MatchString}
	for _, pattern := range c.Strings(sensitiveKeys) {
		if re, err := regexp.Compile(pattern); err == nil {
			tests = append(tests, re.MatchString)
		} else { // Go lacks some of Java's syntax, and the pattern could mean any key
			tests = append(tests, func(name string) bool { return !clientKey.MatchString(name) })
		}
	}
	return func(name string) bool {
		// A link is named after its directory, which may be /secrets. Without it, its paths would lead elsewhere.
		return !strings.HasPrefix(name, "fs.viewfs.mounttable.") && slices.ContainsFunc(tests, func(test func(string) bool) bool { return test(name) })
	}
}

// withSubmitter lays the settings that rm.Submit has sent to a container over the node's, or over
// the defaults if loading those failed for lack of files or of the right to read them.
func withSubmitter(getenv func(string) string, node *Config, err error) (*Config, error) {
	path := getenv(amenv.Site)
	switch {
	case path == "":
		return node, err
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		node = New(nil)
	case err != nil:
		return nil, err
	}
	submitter := newLoader(nil)
	if err := submitter.read(path); err != nil {
		return nil, fmt.Errorf("conf: the submitter's settings, in $%s: %w", amenv.Site, err)
	}
	// A node knows best how to reach the ResourceManager that it works for, and whether it has a proxy for it.
	_, err = node.ResourceManagers(SchedulerPort)
	joined := err == nil
	maps.DeleteFunc(submitter.settings, func(key string, _ setting) bool {
		return node.final[key] || machineKey.MatchString(key) && node.Source(key) != "" || joined && resourceManagerKey.MatchString(key)
	})
	maps.Copy(node.settings, submitter.settings)
	node.files = append(node.files, path)
	return node, nil
}

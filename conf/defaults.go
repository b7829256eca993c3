package conf

import "strings"

// A layer is a site file and the defaults that Hadoop loads just before it.
type layer struct {
	file     string
	defaults map[string]string
}

// layers lists the site files in the order of loading. Each layer's defaults override the site
// files before it, so a YARN key in core-site.xml has no effect unless it is final.
func layers() []layer {
	return []layer{
		{"core-site.xml", map[string]string{
			"fs.defaultFS":                               "file:///",
			"hadoop.rpc.protection":                      "authentication",
			"hadoop.security.authentication":             "simple",
			"hadoop.security.token.service.use_ip":       "true",
			"hadoop.tmp.dir":                             "/tmp/hadoop-${user.name}",
			"ipc.client.connect.timeout":                 "20000",
			"ipc.client.connection.maxidletime":          "10000",
			"ipc.client.fallback-to-simple-auth-allowed": "false",
			"ipc.client.ping":                            "true",
			"ipc.client.rpc-timeout.ms":                  "120000",
			"ipc.maximum.data.length":                    "134217728",
			"ipc.maximum.response.length":                "134217728",
			"ipc.ping.interval":                          "60000",
		}},
		{"hdfs-site.xml", map[string]string{
			"dfs.client.use.datanode.hostname": "false",
			"dfs.user.home.dir.prefix":         "/user",
		}},
		{"yarn-site.xml", map[string]string{
			"yarn.am.liveness-monitor.expiry-interval-ms":   "900000",
			"yarn.http.policy":                              "HTTP_ONLY",
			"yarn.resourcemanager.address":                  "${yarn.resourcemanager.hostname}:8032",
			"yarn.resourcemanager.ha.enabled":               "false",
			"yarn.resourcemanager.hostname":                 "0.0.0.0",
			"yarn.resourcemanager.resource-tracker.address": "${yarn.resourcemanager.hostname}:8031",
			"yarn.resourcemanager.scheduler.address":        "${yarn.resourcemanager.hostname}:8030",
			"yarn.resourcemanager.webapp.address":           "${yarn.resourcemanager.hostname}:8088",
			"yarn.resourcemanager.webapp.https.address":     "${yarn.resourcemanager.hostname}:8090",
		}},
		{"resource-types.xml", nil},
	}
}

// canonical returns the name under which the key that a caller asks for is stored.
func canonical(key string) string { return successor(strings.TrimSpace(key)) }

// successor maps the deprecated keys that concern a client to their present names.
func successor(key string) string {
	switch key {
	case "fs.default.name":
		return "fs.defaultFS"
	case "dfs.umaskmode":
		return "fs.permissions.umask-mode"
	case "dfs.block.size":
		return "dfs.blocksize"
	case "dfs.socket.timeout":
		return "dfs.client.socket-timeout"
	case "dfs.write.packet.size":
		return "dfs.client-write-packet-size"
	case "io.bytes.per.checksum":
		return "dfs.bytes-per-checksum"
	case "dfs.federation.nameservices":
		return "dfs.nameservices"
	case "dfs.encryption.key.provider.uri":
		return "hadoop.security.key.provider.path"
	case "topology.script.file.name", "topology.script.number.args", "topology.node.switch.mapping.impl":
		return "net." + key
	case "yarn.client.max-nodemanagers-proxies":
		return "yarn.client.max-cached-nodemanagers-proxies"
	default:
		return key
	}
}

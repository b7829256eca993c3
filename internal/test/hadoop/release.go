package hadoop

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
)

const defaultVersion = "3.4.2"

// Version returns the Hadoop release under test: YARNAM_HADOOP_VERSION, or 3.4.2.
func Version() string { return cmp.Or(os.Getenv("YARNAM_HADOOP_VERSION"), defaultVersion) }

// A Feature is something that older releases lack. Its value is the oldest of the tested
// release lines to have it.
type Feature string

// What sets the tested releases apart. A test that meets one of these asserts what happens
// without it, too. The page docs/versions.md tells users the same.
const (
	// ErasureCoding is that of HDFS.
	ErasureCoding Feature = "3.3"
	// ModernJava means that the daemons run on a JDK later than 8.
	ModernJava Feature = "3.3"
	// SiteExpansion is ${env.NAME} in a site file, and a value that may refer to itself.
	SiteExpansion Feature = "3.3"
	// Constraints are allocation tags, placement constraints and node attributes.
	Constraints Feature = "3.3"
	// Profiles are resource profiles.
	Profiles Feature = "3.3"
	// RecoveredRequestIDs means that a restarted ResourceManager learns each container's request id from its node.
	RecoveredRequestIDs Feature = "3.3"
	// LocalizationStatus means that a node tells how far it has come with each of a container's files.
	LocalizationStatus Feature = "3.3"
	// ProtobufCredentials is version 1 of the token file.
	ProtobufCredentials Feature = "3.3"
	// LargeRequests means that a call may have 128 MiB by default, rather than 64.
	LargeRequests Feature = "3.3"
	// DistinctRefusals means that an ask for too much and one for less than nothing get different messages.
	DistinctRefusals Feature = "3.3"
	// SafeResync means that a NodeManager that rejoins a ResourceManager always heartbeats again. An older
	// one starts that thread before it clears the flag that ends it, and is silent for good if the thread runs first.
	SafeResync Feature = "3.3"
	// StandaloneKMS means that the key server runs without Tomcat, as [Options.KeyServers] needs.
	StandaloneKMS Feature = "3.3"
	// SecureRouter means that an HDFS Router works with Kerberos, as [Options.Router] needs.
	SecureRouter Feature = "3.3"
	// RouterBalance means that a Router needs the jar of the federation's balancer.
	RouterBalance Feature = "3.4"
	// FullQueueNames means that the capacity scheduler says "root.default", as the fair one does, for "default".
	FullQueueNames Feature = "3.4"
	// LongerPatience means that by default a master expires after 15 minutes rather than 10,
	// and a call times out after two rather than never.
	LongerPatience Feature = "3.4"
)

// Has reports whether the release under test has a feature.
func Has(f Feature) bool { return slices.Compare(numbers(Version()), numbers(string(f))) >= 0 }

// numbers returns the parts of a version. One that is no number counts as 0.
func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

// Package s3 lets dfs, the change log and rm.Submit use Amazon S3, and stores that speak its protocol, by URLs such
// as s3a://bucket/path and s3://bucket/path. Import it for that effect alone, in the submitter, the
// ApplicationMaster and any task that uses such a URL:
//
//	import _ "github.com/yarnam/yarnam/dfs/s3"
//
// It reads the fs.s3a settings of Hadoop's own connector. Where those hold no key, it uses the usual credentials of the
// AWS SDK: the environment, the shared files, and the role of the machine. docs/object-stores.md lists the settings.
package s3

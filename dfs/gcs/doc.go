// Package gcs lets dfs, the change log and rm.Submit use Google Cloud Storage, by URLs such as gs://bucket/path. Import
// it for that effect alone, in the submitter, the ApplicationMaster and any task that uses such a URL:
//
//	import _ "github.com/yarnam/yarnam/dfs/gcs"
//
// It reads the fs.gs settings of Google's connector for Hadoop. Where those name no credentials, it uses the
// Application Default Credentials: the environment, gcloud's login, and the service account of the machine.
// docs/object-stores.md lists the settings.
package gcs

// Package azure lets dfs, the change log and rm.Submit use Azure Blob Storage, by URLs such as
// wasbs://container@account.blob.core.windows.net/path and abfss://container@account.dfs.core.windows.net/path, and the
// same with wasb and abfs. Import it for that effect alone, in the submitter, the ApplicationMaster and any task that
// uses such a URL:
//
//	import _ "github.com/yarnam/yarnam/dfs/azure"
//
// It reads the fs.azure settings of Hadoop's own connectors, and reaches every account through its Blob endpoint. Where
// the settings hold no key, it uses the usual credentials of the Azure SDK: the environment, the identity of the
// machine, and the command line's login. docs/object-stores.md lists the settings.
package azure

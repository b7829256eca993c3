// Package dfs puts HDFS, local files and object stores behind one small type. It lists, reads and writes files
// of any size, tells where their blocks lie, and stages files for containers.
//
// A name is a URL (hdfs://nameservice/path, hdfs://host:port/path, viewfs://table/path, file:///path) or a path
// on the site's fs.defaultFS. A relative path starts from the user's home, or from the working directory if the
// default is local. An object store's URL, such as s3a://bucket/path, needs a blank import of its driver: dfs/s3,
// dfs/azure or dfs/gcs. Other schemes are refused with [errors.ErrUnsupported]. Local files suit a cluster on one
// machine, or a directory that all nodes mount.
//
// An [FS] reaches HDFS with the credentials of its [rpc.Dialer]: a user name, a delegation token or a
// Kerberos login. It works in encryption zones, in erasure-coded directories and under any storage policy, and
// follows the site's dfs.replication and dfs.blocksize. It follows a failover of the NameNode, waits two minutes
// for one that has answered before and is restarting, and writes round dead datanodes. A silent datanode
// counts as dead after dfs.client.socket-timeout, which here defaults to 20 seconds.
//
// Where files have modes, all that an FS creates is private to the user: directories have mode 0700 and files
// 0600. Errors match [io/fs.ErrNotExist] and [io/fs.ErrPermission] where those apply.
package dfs

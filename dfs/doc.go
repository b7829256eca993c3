// Package dfs puts HDFS and local files behind one small type, and stages files for containers.
//
// A name is a URL (hdfs://nameservice/path, hdfs://host:port/path, file:///path) or a path on the
// site's fs.defaultFS. A relative path starts from the user's home on HDFS, and from the working
// directory locally. Other schemes, and HDFS encryption zones, are refused with [errors.ErrUnsupported].
// Local files suit a cluster on one machine, or a directory that all nodes mount.
//
// An [FS] reaches HDFS with the credentials of its [rpc.Dialer]: a user name, a delegation token or a
// Kerberos login. It follows a failover of the NameNode, waits two minutes for one that has
// answered before and is restarting, and writes round dead datanodes. A silent datanode
// counts as dead after dfs.client.socket-timeout, which here defaults to 20 seconds.
//
// All that an FS creates is private to the user: directories have mode 0700 and files 0600. Errors
// match [io/fs.ErrNotExist] and [io/fs.ErrPermission] where those apply.
package dfs

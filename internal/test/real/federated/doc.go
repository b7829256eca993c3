// Package federated tests, on real Hadoop, the names and tokens of a site with several file systems and
// servers: mount tables, a Router, observer NameNodes and key servers.
package federated

// Package hdfsclient is the one place where we mend colinmarc/hdfs, here called the library. docs/hdfs.md lists
// the mends.
//
// The library is used as it is published, since a replace directive would not reach our users. It dials through two
// functions of ours, and what it takes for its servers is this package:
//
//	library ── bridge ─────── Session.call ───────────────── package rpc ──────── NameNode
//	        └─ datanodeConn ─ blockReader, blockWriter ───── package datanode ─── datanodes
//
// To the library, every cluster therefore looks like the simplest one: it has no authentication, encryption, erasure
// coding or storage policy, and a write pipeline that it is given works. Each mend so serves our own files and the
// clients of dfs.FS.HDFS alike.
//
// This leans on how version 2.9.0 uses its connections. Read its changes before upgrading it.
package hdfsclient

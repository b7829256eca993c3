// Package aggregated reads the files into which NodeManagers aggregate containers' logs.
//
// An application's directory has files named HOST_PORT, or HOST_PORT_TIME if the node uploads more than once. Each
// is a TFile or an IFile, and holds logs of that node's containers. One upload of one log file is a [Part].
//
// Nothing here holds a log in memory, or allocates by a length that a file claims.
package aggregated

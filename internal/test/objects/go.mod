module github.com/yarnam/yarnam/internal/test/objects

go 1.26.0

require (
	github.com/yarnam/yarnam v0.0.0
	github.com/yarnam/yarnam/dfs/azure v0.0.0
	github.com/yarnam/yarnam/dfs/gcs v0.0.0
	github.com/yarnam/yarnam/dfs/s3 v0.0.0
)

replace (
	github.com/yarnam/yarnam => ../../..
	github.com/yarnam/yarnam/dfs/azure => ../../../dfs/azure
	github.com/yarnam/yarnam/dfs/gcs => ../../../dfs/gcs
	github.com/yarnam/yarnam/dfs/s3 => ../../../dfs/s3
)

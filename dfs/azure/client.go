package azure

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

const blocksAtOnce = 4

// A client is a [bucket.Bucket] on one container.
type client struct{ api *container.Client }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// version drops the quotes that an entity tag has in a header, but not in a listing.
func version(tag *azcore.ETag) string { return strings.Trim(string(value(tag)), `"`) }

// object describes a blob. Both of Hadoop's connectors have its time in whole seconds, and both mark a directory in
// the metadata.
func object(key string, size *int64, modified *time.Time, tag *azcore.ETag, metadata map[string]*string) bucket.Object {
	o := bucket.Object{Key: key, Size: value(size), ModTime: value(modified), Version: version(tag)}
	for name, mark := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") || strings.EqualFold(name, "asv_isfolder") {
			o.Folder = strings.EqualFold(value(mark), "true")
		}
	}
	return o
}

func (c client) Stat(ctx context.Context, key string) (bucket.Object, error) {
	out, err := c.api.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return bucket.Object{}, explain(err)
	}
	return object(key, out.ContentLength, out.LastModified, out.ETag, out.Metadata), nil
}

func (c client) List(ctx context.Context, q bucket.Query) (page bucket.Page, _ error) {
	var (
		items  []*container.BlobItem
		marker *string
	)
	if q.Cursor != "" {
		marker = &q.Cursor
	}
	include := container.ListBlobsInclude{Metadata: true}
	if q.Shallow {
		options := &container.ListBlobsHierarchyOptions{Prefix: &q.Prefix, MaxResults: &q.Limit, Marker: marker, Include: include}
		out, err := c.api.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
		if err != nil {
			return page, explain(err)
		}
		items, page.Next = value(out.Segment).BlobItems, value(out.NextMarker)
		for _, prefix := range value(out.Segment).BlobPrefixes {
			page.Objects = append(page.Objects, bucket.Object{Key: value(prefix.Name)})
		}
	} else {
		options := &container.ListBlobsFlatOptions{Prefix: &q.Prefix, MaxResults: &q.Limit, Marker: marker, Include: include}
		out, err := c.api.NewListBlobsFlatPager(options).NextPage(ctx)
		if err != nil {
			return page, explain(err)
		}
		items, page.Next = value(out.Segment).BlobItems, value(out.NextMarker)
	}
	for _, item := range items {
		p := value(item.Properties)
		page.Objects = append(page.Objects, object(value(item.Name), p.ContentLength, p.LastModified, p.ETag, item.Metadata))
	}
	return page, nil
}

func (c client) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, string, error) {
	out, err := c.api.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset}})
	if err != nil {
		return nil, "", explain(err)
	}
	if offset > 0 && out.ContentRange == nil {
		_ = out.Body.Close()
		return nil, "", bucket.ErrNoRanges
	}
	return out.Body, version(out.ETag), nil
}

func conditions(when bucket.Condition) *blob.AccessConditions {
	if when == bucket.IfAbsent {
		return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
	}
	return nil
}

func (c client) Put(ctx context.Context, key string, data []byte, when bucket.Condition) error {
	body := streaming.NopCloser(bytes.NewReader(data))
	_, err := c.api.NewBlockBlobClient(key).Upload(ctx, body, &blockblob.UploadOptions{AccessConditions: conditions(when)})
	return explain(err)
}

func (c client) Upload(ctx context.Context, key string, content io.Reader, when bucket.Condition) error {
	ctx = policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: bucket.PartTries - 1, RetryDelay: 100 * time.Millisecond})
	_, err := c.api.NewBlockBlobClient(key).UploadStream(ctx, content, &blockblob.UploadStreamOptions{
		BlockSize: bucket.PartSize, Concurrency: blocksAtOnce, AccessConditions: conditions(when),
	})
	return explain(err)
}

func (c client) Delete(ctx context.Context, key string) error {
	_, err := c.api.NewBlobClient(key).Delete(ctx, nil)
	return explain(err)
}

// explain turns the store's refusal into a [bucket.StatusError]. It leaves out the reply's text, which may repeat a signature.
func explain(err error) error {
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	refusal := &bucket.StatusError{Status: reply.StatusCode, Code: reply.ErrorCode}
	switch bloberror.Code(reply.ErrorCode) {
	case bloberror.BlobAlreadyExists:
		refusal.Kind = fs.ErrExist
	case bloberror.InvalidBlockList: // another upload of this blob has ended first, and discarded our blocks
		refusal.Again = true
	case bloberror.LeaseIDMissing: // a 412 that does not answer our condition
		refusal.Kind = fs.ErrPermission
	}
	return refusal
}

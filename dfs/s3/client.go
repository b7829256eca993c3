package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

// A client is a [bucket.Bucket] on S3.
type client struct {
	api    *s3.Client
	name   string
	region atomic.Pointer[string] // the store corrects it

	payer         types.RequestPayer
	acl           types.ObjectCannedACL
	encryption    types.ServerSideEncryption
	encryptionKey *string
}

func (c *client) inRegion(o *s3.Options) { o.Region = *c.region.Load() }

// object describes an object as S3A does. That has the time from a header, in whole seconds, where a listing may be finer.
func object(key string, size *int64, modified *time.Time, etag *string) bucket.Object {
	return bucket.Object{Key: key, Size: aws.ToInt64(size), ModTime: aws.ToTime(modified).Truncate(time.Second), Version: aws.ToString(etag)}
}

func (c *client) Stat(ctx context.Context, key string) (bucket.Object, error) {
	out, err := c.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &c.name, Key: &key, RequestPayer: c.payer}, c.inRegion)
	if err != nil {
		return bucket.Object{}, c.explain(err)
	}
	return object(key, out.ContentLength, out.LastModified, out.ETag), nil
}

func (c *client) List(ctx context.Context, q bucket.Query) (page bucket.Page, _ error) {
	in := &s3.ListObjectsV2Input{Bucket: &c.name, Prefix: &q.Prefix, MaxKeys: &q.Limit, ContinuationToken: optional(q.Cursor), RequestPayer: c.payer}
	if q.Shallow {
		in.Delimiter = new("/")
	}
	out, err := c.api.ListObjectsV2(ctx, in, c.inRegion)
	if err != nil {
		return page, c.explain(err)
	}
	for _, o := range out.Contents {
		page.Objects = append(page.Objects, object(aws.ToString(o.Key), o.Size, o.LastModified, o.ETag))
	}
	for _, p := range out.CommonPrefixes {
		page.Objects = append(page.Objects, bucket.Object{Key: aws.ToString(p.Prefix)})
	}
	if aws.ToBool(out.IsTruncated) {
		if page.Next = aws.ToString(out.NextContinuationToken); page.Next == "" {
			return page, fmt.Errorf("%w: the store cannot continue a listing of version 2", errors.ErrUnsupported)
		}
	}
	return page, nil
}

func (c *client) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, string, error) {
	in := &s3.GetObjectInput{Bucket: &c.name, Key: &key, RequestPayer: c.payer}
	if offset > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := c.api.GetObject(ctx, in, c.inRegion)
	if err != nil {
		return nil, "", c.explain(err)
	}
	if offset > 0 && out.ContentRange == nil {
		_ = out.Body.Close()
		return nil, "", bucket.ErrNoRanges
	}
	return out.Body, aws.ToString(out.ETag), nil
}

func ifNoneMatch(when bucket.Condition) *string {
	if when == bucket.IfAbsent {
		return new("*")
	}
	return nil
}

func (c *client) Put(ctx context.Context, key string, data []byte, when bucket.Condition) error {
	_, err := c.api.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &c.name, Key: &key, Body: bytes.NewReader(data), IfNoneMatch: ifNoneMatch(when),
		RequestPayer: c.payer, ACL: c.acl, ServerSideEncryption: c.encryption, SSEKMSKeyId: c.encryptionKey,
	}, c.inRegion)
	return c.explain(err)
}

func (c *client) Delete(ctx context.Context, key string) error {
	_, err := c.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &c.name, Key: &key, RequestPayer: c.payer}, c.inRegion)
	return c.explain(err)
}

// explain turns the store's refusal into a [bucket.StatusError]. If that names another region, the next request goes there.
func (c *client) explain(err error) error {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() < http.StatusMultipleChoices { // as when the reply broke off
		return err
	}
	// The operation that a provider of credentials sent, to another service, lies within ours.
	if ours, ok := errors.AsType[*smithy.OperationError](err); ok {
		if inner, ok := errors.AsType[*smithy.OperationError](ours.Err); ok {
			return fmt.Errorf("no credentials: %w", inner)
		}
	}
	refusal := &bucket.StatusError{Status: reply.HTTPStatusCode()}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		refusal.Code, refusal.Message = api.ErrorCode(), api.ErrorMessage()
	}
	switch refusal.Code {
	case "RequestTimeout", "ConditionalRequestConflict", "OperationAborted":
		refusal.Again = true
	case "ExpiredToken", "InvalidToken":
		refusal.Kind = fs.ErrPermission
	}
	if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && refusal.Status <= http.StatusBadRequest {
		// A request that was under way beside the one that corrected the region is worth another try too.
		refusal.Again = *c.region.Swap(&region) != region || refusal.Status < http.StatusBadRequest
	}
	return refusal
}

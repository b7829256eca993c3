package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

const (
	maxParts     = 10_000 // S3's own limit
	partsAtOnce  = 4
	abortTimeout = 5 * time.Second
)

// partSize doubles three times, after each thousand parts, so that an object may have 492 GiB.
func partSize(number int32) int { return bucket.PartSize << min((number-1)/1000, 3) }

// patiently has the SDK repeat a request.
func patiently(o *s3.Options) {
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts, r.RateLimiter = bucket.PartTries, ratelimit.None
	})
}

func (c *client) Upload(ctx context.Context, key string, content io.Reader, when bucket.Condition) error {
	begin := func() (*s3.CreateMultipartUploadOutput, error) {
		out, err := c.api.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: &c.name, Key: &key, RequestPayer: c.payer, ACL: c.acl, ServerSideEncryption: c.encryption, SSEKMSKeyId: c.encryptionKey,
		}, c.inRegion, patiently)
		return out, c.explain(err)
	}
	region := *c.region.Load()
	upload, err := begin()
	if err != nil && region != *c.region.Load() { // the caller may be unable to start over
		upload, err = begin()
	}
	if err != nil {
		return err
	}
	parts, err := c.sendParts(ctx, upload.UploadId, key, content)
	if err == nil {
		_, err = c.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &c.name, Key: &key, UploadId: upload.UploadId, RequestPayer: c.payer,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: ifNoneMatch(when),
		}, c.inRegion, patiently)
	}
	if err != nil { // the parts would be stored, and paid for, for ever
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_, _ = c.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
			Bucket: &c.name, Key: &key, UploadId: upload.UploadId, RequestPayer: c.payer,
		}, c.inRegion)
	}
	return c.explain(err)
}

func (c *client) sendParts(ctx context.Context, upload *string, key string, content io.Reader) ([]types.CompletedPart, error) {
	group, ctx := errgroup.WithContext(ctx)
	spare := make(chan []byte, partsAtOnce)
	for range partsAtOnce {
		spare <- nil
	}
	parts := make([]types.CompletedPart, 0, maxParts) // never moves, so that each sender can fill in its own
	var readErr error
	for number := int32(1); readErr == nil && ctx.Err() == nil; number++ {
		buffer := <-spare
		if len(buffer) != partSize(number) {
			buffer = make([]byte, partSize(number))
		}
		var n int
		if n, readErr = io.ReadFull(content, buffer); n == 0 {
			break
		}
		if number > maxParts {
			readErr = fmt.Errorf("%w: the file has more than %d parts", fs.ErrInvalid, maxParts)
			break
		}
		parts = append(parts, types.CompletedPart{PartNumber: &number})
		part := &parts[number-1]
		group.Go(func() error {
			defer func() { spare <- buffer }()
			out, err := c.api.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: &c.name, Key: &key, UploadId: upload, PartNumber: part.PartNumber, Body: bytes.NewReader(buffer[:n]), RequestPayer: c.payer,
			}, c.inRegion, patiently)
			if err == nil {
				part.ETag = out.ETag
			}
			return err
		})
	}
	stopped := ctx.Err()
	switch err := group.Wait(); {
	case err != nil:
		return nil, err
	case readErr == io.EOF, readErr == io.ErrUnexpectedEOF: //nolint:errorlint // These are io.ReadFull's own.
		return parts, nil
	case readErr != nil:
		return nil, readErr
	}
	return nil, stopped
}

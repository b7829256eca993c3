package gcs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

const (
	objectFields = "name,size,updated,generation"
	contentType  = "application/octet-stream"
)

// A client is a [bucket.Bucket] on Cloud Storage's JSON API.
type client struct {
	api  *storage.ObjectsService
	name string
}

// object describes an object. The connector reports when it was last updated, in milliseconds.
func object(o *storage.Object) (bucket.Object, error) {
	updated, err := time.Parse(time.RFC3339, o.Updated)
	if err != nil {
		return bucket.Object{}, fmt.Errorf("the time of %q: %w", o.Name, err)
	}
	return bucket.Object{
		Key: o.Name, Size: int64(o.Size), ModTime: updated.Truncate(time.Millisecond), Version: strconv.FormatInt(o.Generation, 10),
	}, nil
}

func (c client) Stat(ctx context.Context, key string) (bucket.Object, error) {
	o, err := c.api.Get(c.name, key).Fields(objectFields).Context(ctx).Do()
	if err != nil {
		return bucket.Object{}, explain(err)
	}
	return object(o)
}

func (c client) List(ctx context.Context, q bucket.Query) (page bucket.Page, _ error) {
	call := c.api.List(c.name).Prefix(q.Prefix).MaxResults(int64(q.Limit)).Fields("items(" + objectFields + "),prefixes,nextPageToken")
	if q.Cursor != "" {
		call.PageToken(q.Cursor)
	}
	if q.Shallow {
		call.Delimiter("/")
	}
	out, err := call.Context(ctx).Do()
	if err != nil {
		return page, explain(err)
	}
	for _, item := range out.Items {
		o, err := object(item)
		if err != nil {
			return page, err
		}
		page.Objects = append(page.Objects, o)
	}
	for _, prefix := range out.Prefixes {
		page.Objects = append(page.Objects, bucket.Object{Key: prefix})
	}
	page.Next = out.NextPageToken
	return page, nil
}

func (c client) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, string, error) {
	call := c.api.Get(c.name, key).Context(ctx)
	if offset > 0 {
		call.Header().Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	reply, err := call.Download()
	if err != nil {
		return nil, "", explain(err)
	}
	if offset > 0 && reply.StatusCode != http.StatusPartialContent {
		_ = reply.Body.Close()
		return nil, "", bucket.ErrNoRanges
	}
	return reply.Body, reply.Header.Get("X-Goog-Generation"), nil
}

// insert returns a call that sends content in chunks of a size, or with 0 in one request.
func (c client) insert(ctx context.Context, key string, content io.Reader, when bucket.Condition, chunkSize int) *storage.ObjectsInsertCall {
	call := c.api.Insert(c.name, &storage.Object{Name: key, ContentType: contentType}).Name(key).Fields("name").Context(ctx)
	if when == bucket.IfAbsent {
		call.IfGenerationMatch(0)
	}
	return call.Media(content, googleapi.ChunkSize(chunkSize), googleapi.ContentType(contentType))
}

func (c client) Put(ctx context.Context, key string, data []byte, when bucket.Condition) error {
	_, err := c.insert(ctx, key, bytes.NewReader(data), when, 0).Do()
	return explain(err)
}

func (c client) Upload(ctx context.Context, key string, content io.Reader, when bucket.Condition) error {
	_, err := c.insert(ctx, key, content, when, bucket.PartSize).WithRetry(&gax.Backoff{Initial: 100 * time.Millisecond}, nil).Do()
	return explain(err)
}

func (c client) Delete(ctx context.Context, key string) error {
	return explain(c.api.Delete(c.name, key).Context(ctx).Do())
}

// explain turns the store's refusal into a [bucket.StatusError].
func explain(err error) error {
	reply, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	refusal := &bucket.StatusError{Status: reply.Code, Message: reply.Message}
	if len(reply.Errors) > 0 {
		refusal.Code = reply.Errors[0].Reason
	}
	switch refusal.Code {
	case "rateLimitExceeded", "userRateLimitExceeded": // may come as a 403
		refusal.Again = true
	case "orgPolicyConstraintFailed": // a 412 that does not answer our condition
		refusal.Kind = fs.ErrPermission
	}
	return refusal
}

package s3_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	_ "github.com/yarnam/yarnam/dfs/s3"
	"github.com/yarnam/yarnam/internal/storage/bucket/buckettest"
)

type settings = map[string]string

const file = "s3a://box/dir/f"

// newCloud also hides this machine's own AWS settings and role.
func newCloud(t *testing.T, handler http.HandlerFunc) *buckettest.Cloud {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	return buckettest.New(t, handler, "*.s3.us-east-1.amazonaws.com", "*.s3.eu-west-3.amazonaws.com", "*.store.test", "*.test", "sts.store.test")
}

func withKeys(more settings) settings {
	site := settings{"fs.s3a.access.key": "ID", "fs.s3a.secret.key": "SECRET"}
	maps.Copy(site, more)
	return site
}

func TestSettings(t *testing.T) {
	cloud := newCloud(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Form.Get("Action") == "AssumeRole" && r.Form.Get("RoleArn") == "arn:aws:iam::1:role/jobs" {
			fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>x</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		}
	})
	cloud.Write(withKeys(nil), file, "https://box.s3.us-east-1.amazonaws.com/dir/f", "Credential=ID/")
	cloud.Write(withKeys(settings{"fs.s3a.endpoint": "s3.amazonaws.com", "fs.s3a.endpoint.region": "eu-west-3"}), "s3://box/f",
		"https://box.s3.eu-west-3.amazonaws.com/f")
	cloud.Write(withKeys(settings{"fs.s3a.endpoint": " s3.eu-west-3.amazonaws.com\n"}), file, "/eu-west-3/s3/aws4_request")
	cloud.Write(withKeys(settings{"fs.s3a.endpoint": "store.test:9000", "fs.s3a.connection.ssl.enabled": "false", "fs.s3a.path.style.access": "true"}),
		file, "http://store.test:9000/box/dir/f")
	cloud.Write(withKeys(settings{
		"fs.s3a.bucket.box.access.key": "OWN", "fs.s3a.bucket.box.session.token": "TOKEN", "fs.s3a.bucket.box.endpoint": "https://store.test",
		"fs.s3a.bucket.other.endpoint.region": "eu-west-3",
	}), file, "https://box.store.test/dir/f", "Credential=OWN/", "/us-east-1/", "X-Amz-Security-Token: TOKEN")
	cloud.Write(withKeys(settings{
		"fs.s3a.server-side-encryption-algorithm": "SSE-KMS", "fs.s3a.encryption.key": "alias/k",
		"fs.s3a.acl.default": "BucketOwnerFullControl", "fs.s3a.requester.pays.enabled": "true",
	}), file, "Encryption: aws:kms", "Kms-Key-Id: alias/k", "X-Amz-Acl: bucket-owner-full-control", "X-Amz-Request-Payer: requester")
	cloud.Write(withKeys(settings{
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
		"fs.s3a.assumed.role.arn":         "arn:aws:iam::1:role/jobs", "fs.s3a.assumed.role.sts.endpoint": "sts.store.test",
	}), file, "Credential=ROLE/")

	anonymous := cloud.Files(withKeys(settings{"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"}))
	if err := anonymous.WriteFile(t.Context(), file, nil); err != nil || strings.Contains(cloud.Last(), "Authorization") {
		t.Errorf("an anonymous request is signed, or %v", err)
	}

	t.Setenv("AWS_ACCESS_KEY_ID", "FROMENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "x")
	t.Setenv("AWS_REGION", "eu-west-3")
	cloud.Write(nil, file, "Credential=FROMENV/", "box.s3.eu-west-3.amazonaws.com")
	cloud.Write(withKeys(nil), file, "Credential=ID/")
}

func TestBadSettings(t *testing.T) {
	cloud := newCloud(t, func(http.ResponseWriter, *http.Request) {})
	cloud.Refuse(settings{"fs.s3a.secret.key": "SECRET"}, file, "only one of")
	cloud.Refuse(withKeys(settings{"fs.s3a.endpoint": "https://id:SECRET@store.test"}), file, "fs.s3a.endpoint is malformed")
	cloud.Refuse(withKeys(settings{"fs.s3a.bucket.box.encryption.algorithm": "SSE-C"}), file, "fs.s3a.bucket.box.encryption.algorithm")
	cloud.Refuse(withKeys(settings{"fs.s3a.aws.credentials.provider": "a.AssumedRoleCredentialProvider"}), file, "fs.s3a.assumed.role.arn")
	cloud.Refuse(nil, file, "fs.s3a.access.key")
}

func TestRegionIsFound(t *testing.T) {
	cloud := newCloud(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Host, "eu-west-3") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
		}
	})
	cloud.Write(withKeys(nil), file, "https://box.s3.eu-west-3.amazonaws.com/dir/f", "/eu-west-3/s3/aws4_request")
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		status int
		code   string
		want   error // nil if the request is to be repeated
	}{
		{409, "ConditionalRequestConflict", nil}, {400, "RequestTimeout", nil}, {503, "SlowDown", nil},
		{400, "ExpiredToken", fs.ErrPermission}, {403, "AccessDenied", fs.ErrPermission}, {404, "NoSuchBucket", fs.ErrNotExist},
		{501, "NotImplemented", errors.ErrUnsupported}, {400, "InvalidArgument", fs.ErrInvalid},
	} {
		first := make(chan struct{}, 1)
		cloud := newCloud(t, func(w http.ResponseWriter, _ *http.Request) {
			select {
			case first <- struct{}{}:
				w.WriteHeader(test.status)
				fmt.Fprintf(w, "<Error><Code>%s</Code><Message>why</Message></Error>", test.code)
			default:
			}
		})
		err := cloud.Files(withKeys(nil)).WriteFile(t.Context(), file, nil)
		if !errors.Is(err, test.want) || err != nil && !strings.Contains(err.Error(), test.code+": why") {
			t.Errorf("%s: got %v, want %v", test.code, err, test.want)
		}
	}
}

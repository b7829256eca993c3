package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

func init() { bucket.Register("s3", open) } //nolint:gochecknoinits // A blank import turns the driver on.

const (
	centralEndpoint = "s3.amazonaws.com"
	firstRegion     = "us-east-1" // where to ask if none is known; the reply names the right one
)

// regionalEndpoint matches the host of one of Amazon's endpoints, and captures its region.
var regionalEndpoint = regexp.MustCompile(`[.-]([a-z]{2}(?:-[a-z]+)+-\d+)(?:\.vpce)?\.amazonaws\.com(?:\.cn)?$`)

// settings are the fs.s3a options of one bucket.
type settings struct{ *bucket.Site }

// keys returns the keys of an option with one or more names, the bucket's own first.
func (s settings) keys(names ...string) (keys []string) {
	for _, prefix := range []string{"fs.s3a.bucket." + s.Authority + ".", "fs.s3a."} {
		for _, name := range names {
			keys = append(keys, prefix+name)
		}
	}
	return keys
}

func (s settings) option(name string) string { return s.Value(s.keys(name)...) }

func open(site *bucket.Site) (bucket.Bucket, error) {
	s := settings{site}
	endpoint, region, err := s.endpoint()
	if err != nil {
		return nil, err
	}
	b := &client{name: site.Authority, acl: cannedACL(s.option("acl.default"))}
	if b.encryption, b.encryptionKey, err = s.encryption(); err != nil {
		return nil, err
	}
	if s.Bool(false, s.keys("requester.pays.enabled")...) {
		b.payer = types.RequestPayerRequester
	}
	cfg, err := config.LoadDefaultConfig(context.Background(),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(site.Configure)),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS SDK's own settings: %w", err)
	}
	cfg.Region = cmp.Or(region, cfg.Region, firstRegion)
	if cfg.Credentials, err = s.credentials(cfg); err != nil {
		return nil, err
	}
	b.region.Store(&cfg.Region)
	b.api = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.BaseEndpoint = cmp.Or(endpoint, o.BaseEndpoint)
		o.UsePathStyle = s.Bool(false, s.keys("path.style.access")...)
		if s.Bool(false, s.keys("endpoint.fips")...) {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many other stores know none of Amazon's newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return b, nil
}

// endpoint returns the URL of the store, or nil for Amazon's own, and the region if the settings tell it.
func (s settings) endpoint() (endpoint *string, region string, _ error) {
	region = s.option("endpoint.region")
	key, value := s.Get(s.keys("endpoint")...)
	if value == "" {
		return nil, region, nil
	}
	if !strings.Contains(value, "://") {
		scheme := "https://"
		if !s.Bool(true, s.keys("connection.ssl.enabled")...) {
			scheme = "http://"
		}
		value = scheme + value
	}
	u, err := url.Parse(value)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, "", fmt.Errorf("%s is malformed: want a host, or an http:// or https:// URL without a user", key)
	}
	if u.Host == centralEndpoint {
		return nil, region, nil
	}
	if match := regionalEndpoint.FindStringSubmatch(u.Hostname()); match != nil {
		region = cmp.Or(region, match[1])
	}
	return &value, region, nil
}

// credentials returns what the settings choose, or else the SDK's own.
func (s settings) credentials(cfg aws.Config) (aws.CredentialsProvider, error) {
	var providers []string
	for class := range strings.SplitSeq(s.option("aws.credentials.provider"), ",") {
		providers = append(providers, strings.TrimSpace(class[strings.LastIndex(class, ".")+1:]))
	}
	if strings.HasPrefix(providers[0], "Anonymous") {
		return aws.AnonymousCredentials{}, nil
	}
	id, secret := s.Secret(s.keys("access.key")...), s.Secret(s.keys("secret.key")...)
	if (id == "") != (secret == "") {
		return nil, errors.New("only one of fs.s3a.access.key and fs.s3a.secret.key is set")
	}
	if id != "" {
		cfg.Credentials = credentials.NewStaticCredentialsProvider(id, secret, s.Secret(s.keys("session.token")...))
	}
	if !slices.Contains(providers, "AssumedRoleCredentialProvider") {
		return explained{cfg.Credentials}, nil
	}
	role := s.option("assumed.role.arn")
	if role == "" {
		return nil, errors.New("fs.s3a.aws.credentials.provider assumes a role, and fs.s3a.assumed.role.arn names none")
	}
	tokens := sts.NewFromConfig(cfg, func(o *sts.Options) {
		o.Region = cmp.Or(s.option("assumed.role.sts.endpoint.region"), o.Region)
		if endpoint := s.option("assumed.role.sts.endpoint"); strings.Contains(endpoint, "://") {
			o.BaseEndpoint = &endpoint
		} else if endpoint != "" {
			o.BaseEndpoint = new("https://" + endpoint)
		}
	})
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(tokens, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = s.option("assumed.role.session.name")
		o.ExternalID, o.Policy = optional(s.option("assumed.role.external.id")), optional(s.option("assumed.role.policy"))
	})), nil
}

// explained adds a remedy to a provider's failure.
type explained struct{ aws.CredentialsProvider }

func (e explained) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := e.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = fmt.Errorf("%w (set fs.s3a.access.key and fs.s3a.secret.key, or give the AWS SDK credentials; a JCEKS file is not read)", err)
	}
	return found, err
}

// encryption returns how the store is to encrypt new objects, and with which key of its KMS.
func (s settings) encryption() (types.ServerSideEncryption, *string, error) {
	key, name := s.Get(s.keys("encryption.algorithm", "server-side-encryption-algorithm")...)
	kmsKey := func() *string { return optional(s.Secret(s.keys("encryption.key", "server-side-encryption.key")...)) }
	switch strings.ToUpper(name) {
	case "":
		return "", nil, nil
	case "AES256":
		return types.ServerSideEncryptionAes256, nil, nil
	case "SSE-KMS":
		return types.ServerSideEncryptionAwsKms, kmsKey(), nil
	case "DSSE-KMS":
		return types.ServerSideEncryptionAwsKmsDsse, kmsKey(), nil
	}
	return "", nil, bucket.Unsupported(key, "want AES256, SSE-KMS or DSSE-KMS")
}

// cannedACL turns Hadoop's name for an ACL, such as BucketOwnerFullControl, into that of S3.
func cannedACL(name string) types.ObjectCannedACL {
	for _, acl := range types.ObjectCannedACL("").Values() {
		if strings.EqualFold(strings.ReplaceAll(string(acl), "-", ""), name) {
			return acl
		}
	}
	return types.ObjectCannedACL(name)
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

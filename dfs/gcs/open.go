package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/oauth2/jwt"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

func init() { bucket.Register("gcs", open) } //nolint:gochecknoinits // A blank import turns the driver on.

const scope = storage.DevstorageReadWriteScope

// auth returns the keys of an option for credentials, which the connector takes under two prefixes.
func auth(name string) []string { return []string{"fs.gs.auth." + name, "google.cloud.auth." + name} }

func open(site *bucket.Site) (bucket.Bucket, error) {
	if key, value := site.Get("fs.gs.encryption.algorithm", "fs.gs.encryption.key"); value != "" {
		return nil, bucket.Unsupported(key, "the bucket's own encryption is all that works")
	}
	if key, value := site.Get(auth("impersonation.service.account")...); value != "" {
		return nil, bucket.Unsupported(key, "name a file of impersonated credentials in GOOGLE_APPLICATION_CREDENTIALS instead")
	}
	const rootKey = "fs.gs.storage.root.url"
	root, err := url.Parse(cmp.Or(site.Value(rootKey), "https://storage.googleapis.com/"))
	if err != nil || root.Host == "" || root.User != nil || root.Scheme != "http" && root.Scheme != "https" {
		return nil, errors.New(rootKey + " is malformed: want an http:// or https:// URL without a user")
	}
	endpoint := root.JoinPath(cmp.Or(site.Value("fs.gs.storage.service.path"), "storage/v1"), "/")

	httpClient := site.Client()
	tokens, err := credentials(context.WithValue(context.Background(), oauth2.HTTPClient, site.Client()), site)
	if err != nil {
		return nil, err
	}
	if tokens != nil {
		httpClient.Transport = &oauth2.Transport{Source: tokens, Base: httpClient.Transport}
	}
	service, err := storage.NewService(context.Background(), option.WithHTTPClient(httpClient), option.WithEndpoint(endpoint.String()))
	if err != nil {
		return nil, err
	}
	return client{service.Objects, site.Authority}, nil
}

// credentials returns the source of access tokens that the settings choose, or nil for none.
func credentials(ctx context.Context, site *bucket.Site) (oauth2.TokenSource, error) {
	key, kind := site.Get(auth("type")...)
	switch strings.ToUpper(kind) {
	case "":
		return olderCredentials(ctx, site)
	case "UNAUTHENTICATED":
		return nil, nil
	case "APPLICATION_DEFAULT", "COMPUTE_ENGINE":
		return &defaultTokens{ctx: ctx}, nil
	case "SERVICE_ACCOUNT_JSON_KEYFILE":
		return fromFile(ctx, site, "service.account.json.keyfile", google.ServiceAccount)
	case "WORKLOAD_IDENTITY_FEDERATION_CREDENTIAL_CONFIG_FILE":
		return fromFile(ctx, site, "workload.identity.federation.credential.config.file", google.ExternalAccount)
	case "USER_CREDENTIALS":
		user := oauth2.Config{ClientID: site.Value(auth("client.id")...), ClientSecret: site.Secret(auth("client.secret")...), Endpoint: google.Endpoint}
		user.Endpoint.TokenURL = tokenURL(site)
		refresh := site.Secret(auth("refresh.token")...)
		if user.ClientID == "" || refresh == "" {
			return nil, errors.New("USER_CREDENTIALS needs fs.gs.auth.client.id, fs.gs.auth.client.secret and fs.gs.auth.refresh.token")
		}
		return user.TokenSource(ctx, &oauth2.Token{RefreshToken: refresh}), nil
	}
	return nil, bucket.Unsupported(key, "want APPLICATION_DEFAULT, COMPUTE_ENGINE, SERVICE_ACCOUNT_JSON_KEYFILE, "+
		"USER_CREDENTIALS, WORKLOAD_IDENTITY_FEDERATION_CREDENTIAL_CONFIG_FILE or UNAUTHENTICATED")
}

// olderCredentials follows version 2 of the connector, which has no fs.gs.auth.type.
func olderCredentials(ctx context.Context, site *bucket.Site) (oauth2.TokenSource, error) {
	if !site.Bool(true, auth("service.account.enable")...) && site.Bool(false, auth("null.enable")...) {
		return nil, nil
	}
	if key := site.Secret(auth("service.account.private.key")...); key != "" {
		account := jwt.Config{
			Email: site.Value(auth("service.account.email")...), PrivateKeyID: site.Secret(auth("service.account.private.key.id")...),
			PrivateKey: []byte(strings.ReplaceAll(key, `\n`, "\n")), Scopes: []string{scope}, TokenURL: tokenURL(site),
		}
		return account.TokenSource(ctx), nil
	}
	if site.Value(auth("service.account.json.keyfile")...) != "" {
		return fromFile(ctx, site, "service.account.json.keyfile", google.ServiceAccount)
	}
	return &defaultTokens{ctx: ctx}, nil
}

func tokenURL(site *bucket.Site) string {
	return cmp.Or(site.Value("fs.gs.token.server.url", "google.cloud.token.server.url"), google.JWTTokenURL)
}

func fromFile(ctx context.Context, site *bucket.Site, option string, kind google.CredentialsType) (oauth2.TokenSource, error) {
	keys := auth(option)
	content, err := site.SecretFile(keys...)
	switch {
	case err != nil:
		return nil, err
	case content == nil:
		return nil, fmt.Errorf("fs.gs.auth.type needs %s", keys[0])
	}
	found, err := google.CredentialsFromJSONWithType(ctx, content, kind, scope)
	if err != nil {
		return nil, fmt.Errorf("the file in %s: %w", keys[0], err)
	}
	return found.TokenSource, nil
}

// defaultTokens looks for the Application Default Credentials at their first use, as that may ask the metadata server.
type defaultTokens struct {
	ctx context.Context

	mu    sync.Mutex
	found oauth2.TokenSource
}

func (d *defaultTokens) Token() (*oauth2.Token, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.found == nil {
		found, err := google.DefaultTokenSource(d.ctx, scope)
		if err != nil {
			return nil, err
		}
		d.found = found
	}
	return d.found.Token()
}

package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

func init() { bucket.Register("azure", open) } //nolint:gochecknoinits // A blank import turns the driver on.

// The storage emulator has one account, at a fixed address, whose key Microsoft publishes.
const (
	emulatorURL     = "http://127.0.0.1:10000/" + emulatorAccount
	emulatorAccount = "devstoreaccount1"
	emulatorKey     = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)

// settings are the fs.azure options of one container.
type settings struct {
	*bucket.Site
	container string
	host      string // as in the URL; Hadoop calls this the account's name
}

// keys returns the keys of an option: the container's own, the account's own, and that for all.
func (s settings) keys(name string) []string {
	key := "fs.azure." + name
	return []string{key + "." + s.container + "." + s.host, key + "." + s.host, key}
}

func (s settings) oauth(name string) string { return s.Value(s.keys("account.oauth2." + name)...) }

func open(site *bucket.Site) (bucket.Bucket, error) {
	s := settings{Site: site}
	s.container, s.host, _ = strings.Cut(site.Authority, "@")
	for _, name := range []string{"encryption.encoded.client-provided-key", "encryption.context.provider.type"} {
		if key, value := s.Get(s.keys(name)...); value != "" {
			return nil, bucket.Unsupported(key, "the account's own encryption is all that works")
		}
	}
	api, err := s.connect(&container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: site.Client(), Retry: policy.RetryOptions{MaxRetries: -1},
	}})
	if err != nil {
		return nil, err
	}
	return client{api}, nil
}

// containerURL returns where the Blob endpoint has the container.
func (s settings) containerURL() string {
	u := url.URL{Scheme: "https", Host: strings.Replace(s.host, ".dfs.", ".blob.", 1), Path: s.container}
	if s.Scheme == "wasb" || s.Scheme == "abfs" && !s.Bool(true, s.keys("always.use.https")...) {
		u.Scheme = "http"
	}
	return u.String()
}

func (s settings) connect(options *container.ClientOptions) (*container.Client, error) {
	if strings.EqualFold(s.host, cmp.Or(s.Value("fs.azure.storage.emulator.account.name"), "storageemulator")) {
		return withKey(emulatorURL+"/"+url.PathEscape(s.container), emulatorAccount, emulatorKey, options)
	}
	account, _, qualified := strings.Cut(s.host, ".")
	if !qualified {
		return nil, fmt.Errorf("the account %q needs its whole host name, such as %[1]s.blob.core.windows.net", account)
	}
	var typeKey, kind string
	if strings.HasPrefix(s.Scheme, "abfs") {
		typeKey, kind = s.Get(s.keys("account.auth.type")...)
	}
	switch kind = strings.ToLower(kind); kind {
	case "", "sas":
		if sas := s.Secret(append([]string{"fs.azure.sas." + s.container + "." + s.host}, s.fixedTokenKeys(kind)...)...); sas != "" {
			return withSignature(s.containerURL(), sas, options)
		}
		if kind == "sas" {
			return nil, bucket.Unsupported(typeKey, "SAS needs fs.azure.sas.fixed.token, as a provider's Java class cannot run here")
		}
		fallthrough
	case "sharedkey":
		if key, provider := s.Get(s.keys("account.keyprovider")...); provider != "" && !strings.HasSuffix(provider, ".SimpleKeyProvider") {
			return nil, bucket.Unsupported(key, "a Java class cannot run here; give the key as it is, or none")
		}
		if key := s.Secret(s.keys("account.key")...); key != "" {
			return withKey(s.containerURL(), account, key, options)
		}
	}
	identity, err := s.identity(kind == "oauth")
	if err != nil {
		return nil, err
	}
	// An access token never travels in the clear.
	return container.NewClient(strings.Replace(s.containerURL(), "http:", "https:", 1), identity, options)
}

func (s settings) fixedTokenKeys(kind string) []string {
	if kind != "sas" {
		return nil
	}
	return s.keys("sas.fixed.token")
}

func withKey(containerURL, account, key string, options *container.ClientOptions) (*container.Client, error) {
	credential, err := container.NewSharedKeyCredential(account, key)
	if err != nil {
		return nil, errors.New("the fs.azure.account.key of this account is not in base64")
	}
	return container.NewClientWithSharedKeyCredential(containerURL, credential, options)
}

func withSignature(containerURL, sas string, options *container.ClientOptions) (*container.Client, error) {
	query, err := url.ParseQuery(strings.TrimPrefix(sas, "?"))
	if err != nil || !query.Has("sig") {
		return nil, errors.New("the fs.azure.sas setting of this container is not a shared access signature")
	}
	return container.NewClientWithNoCredential(containerURL+"?"+query.Encode(), options)
}

// identity returns the OAuth credentials that the settings choose, or else the SDK's own.
func (s settings) identity(chosen bool) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{Transport: s.Client()}
	class := s.Value(s.keys("account.oauth.provider.type")...)
	if !chosen {
		class = ""
	}
	switch class[strings.LastIndex(class, ".")+1:] {
	case "ClientCredsTokenProvider":
		key, endpoint := s.Get(s.keys("account.oauth2.client.endpoint")...)
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "https" || strings.Trim(u.Path, "/") == "" {
			return nil, fmt.Errorf("%s: want a URL such as https://login.microsoftonline.com/TENANT/oauth2/token", key)
		}
		secret := s.Secret(s.keys("account.oauth2.client.secret")...)
		if secret == "" || s.oauth("client.id") == "" {
			return nil, errors.New("ClientCredsTokenProvider needs fs.azure.account.oauth2.client.id and fs.azure.account.oauth2.client.secret")
		}
		tenant, _, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
		options.Cloud.ActiveDirectoryAuthorityHost = "https://" + u.Host
		return azidentity.NewClientSecretCredential(tenant, s.oauth("client.id"), secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	case "MsiTokenProvider":
		managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if id := s.oauth("client.id"); id != "" {
			managed.ID = azidentity.ClientID(id)
		}
		return azidentity.NewManagedIdentityCredential(managed)
	case "WorkloadIdentityTokenProvider":
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, ClientID: s.oauth("client.id"), TenantID: s.oauth("msi.tenant"), TokenFilePath: s.oauth("token.file"),
		})
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
}

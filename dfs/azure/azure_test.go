package azure_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	_ "github.com/yarnam/yarnam/dfs/azure"
	"github.com/yarnam/yarnam/internal/storage/bucket/buckettest"
)

type settings = map[string]string

const (
	blobHost, dfsHost = "acct.blob.core.test", "acct.dfs.core.test"
	wasbs, abfss      = "wasbs://box@" + blobHost + "/f", "abfss://box@" + dfsHost + "/f"
	key               = "a2V5"
)

func newCloud(t *testing.T, handler http.HandlerFunc) *buckettest.Cloud {
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential") // never the identity of this machine
	return buckettest.New(t, handler, blobHost, "login.test")
}

func TestSettings(t *testing.T) {
	cloud := newCloud(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
			fmt.Fprint(w, `{"token_endpoint": "https://login.test/tenant/oauth2/v2.0/token", "issuer": "https://login.test/tenant/v2.0",
				"authorization_endpoint": "https://login.test/tenant/oauth2/v2.0/authorize"}`)
		case r.Form.Get("client_id") == "app" && r.Form.Get("client_secret") == "SECRET":
			fmt.Fprint(w, `{"access_token": "granted", "expires_in": 3600}`)
		default:
			w.WriteHeader(http.StatusCreated)
		}
	})
	const target, signed = "https://" + blobHost + "/box/f", "Authorization: SharedKey acct:"
	cloud.Write(settings{"fs.azure.account.key." + blobHost: key}, wasbs, target, signed)
	cloud.Write(settings{"fs.azure.account.key." + blobHost: key}, "wasb://box@"+blobHost+"/f", "http://"+blobHost, signed)
	cloud.Write(settings{"fs.azure.account.key." + dfsHost: key}, abfss, target, signed)
	cloud.Write(settings{"fs.azure.account.key": key}, "abfs://box@"+dfsHost+"/f", target, signed)
	cloud.Write(settings{"fs.azure.account.key": key, "fs.azure.always.use.https": "false"}, "abfs://box@"+dfsHost+"/f", "http://"+blobHost)
	cloud.Write(settings{"fs.azure.sas.box." + blobHost: "?sv=1&sig=a%2Bb"}, wasbs, target, "sig=a%2Bb")
	cloud.Write(settings{"fs.azure.account.auth.type." + dfsHost: "SAS", "fs.azure.sas.fixed.token": "sig=fixed"}, abfss, target, "sig=fixed")
	cloud.Write(nil, "wasb://box@storageemulator/f", "http://127.0.0.1:10000/devstoreaccount1/box/f", "SharedKey devstoreaccount1:")
	cloud.Write(settings{
		"fs.azure.account.auth.type": "OAuth", "fs.azure.account.key": key,
		"fs.azure.account.oauth.provider.type":    "org.apache.hadoop.fs.azurebfs.oauth2.ClientCredsTokenProvider",
		"fs.azure.account.oauth2.client.endpoint": "https://login.test/tenant/oauth2/token",
		"fs.azure.account.oauth2.client.id":       "app", "fs.azure.account.oauth2.client.secret." + dfsHost: "SECRET",
	}, abfss, target, "Authorization: Bearer granted")
}

func TestBadSettings(t *testing.T) {
	cloud := newCloud(t, func(http.ResponseWriter, *http.Request) {})
	cloud.Refuse(settings{"fs.azure.account.key": "SECRET!"}, wasbs, "base64")
	cloud.Refuse(settings{"fs.azure.account.key": key}, "wasb://box@acct/f", "whole host name")
	cloud.Refuse(settings{"fs.azure.sas.box." + blobHost: "SECRET"}, wasbs, "not a shared access signature")
	cloud.Refuse(settings{"fs.azure.account.auth.type": "SAS"}, abfss, "fs.azure.sas.fixed.token")
	cloud.Refuse(settings{"fs.azure.account.keyprovider." + blobHost: "a.ShellDecryptionKeyProvider"}, wasbs, "fs.azure.account.keyprovider")
	cloud.Refuse(settings{"fs.azure.encryption.encoded.client-provided-key": "SECRET"}, abfss, "client-provided-key")
	cloud.Refuse(settings{"fs.azure.account.auth.type": "OAuth", "fs.azure.account.oauth.provider.type": "a.ClientCredsTokenProvider"},
		abfss, "fs.azure.account.oauth2.client.endpoint")
}

func TestErrorHidesTheSignature(t *testing.T) {
	for _, answer := range []func(http.ResponseWriter, *http.Request){
		func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) },
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := newCloud(t, answer).Files(settings{"fs.azure.sas.box." + blobHost: "sig=SECRET"}).WriteFile(ctx, wasbs, nil)
		if err == nil || strings.Contains(err.Error(), "SECRET") || ctx.Err() != nil {
			t.Errorf("got %v", err)
		}
	}
}

// Hadoop's connectors, and an account with a hierarchical namespace, have a blob for each directory.
func TestFolderBlob(t *testing.T) {
	cloud := newCloud(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true") })
	if info, err := cloud.Files(settings{"fs.azure.account.key": key}).Stat(t.Context(), abfss); err != nil || !info.Dir {
		t.Errorf("got %+v, %v", info, err)
	}
}

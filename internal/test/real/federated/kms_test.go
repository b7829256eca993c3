//go:build hadoop

package federated

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/auth/kms"
	"github.com/yarnam/yarnam/internal/auth/web"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// newFileKey has the first server make a key as it does for the NameNode. It also decrypts that key, by the
// zone's own, without the client under test.
func newFileKey(t *testing.T, c *hadoop.Cluster, zoneKey string) (key kms.EncryptedKey, plain []byte) {
	scheme, _, _ := strings.Cut(strings.TrimPrefix(c.KeyProvider(), "kms://"), "@")
	client := web.New(dial(t, c, nil, rpc.Options{}), scheme, patience)
	defer client.Close()
	get := func(resource string, into any) {
		request := must(http.NewRequestWithContext(bounded(t), http.MethodGet, scheme+"://"+c.Address(hadoop.KMS(1))+"/kms/v1/"+resource, nil))(t)
		response, err := client.Do(request)
		check(t, err)
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(into); err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", resource, response.Status, err)
		}
	}
	type version struct{ Material string }
	var (
		zone version
		made [1]struct {
			VersionName, IV     string
			EncryptedKeyVersion version
		}
	)
	get("key/"+zoneKey+"/_eek?eek_op=generate&num_keys=1", &made)
	get("keyversion/"+made[0].VersionName, &zone)
	decode := func(text string) []byte { return must(base64.RawURLEncoding.DecodeString(text))(t) }
	key = kms.EncryptedKey{KeyName: zoneKey, VersionName: made[0].VersionName, IV: decode(made[0].IV), Material: decode(made[0].EncryptedKeyVersion.Material)}

	inverted := bytes.Clone(key.IV)
	for i := range inverted {
		inverted[i] ^= 0xff
	}
	plain = make([]byte, len(key.Material))
	cipher.NewCTR(must(aes.NewCipher(decode(zone.Material)))(t), inverted).XORKeyStream(plain, key.Material)
	return key, plain
}

func keyClient(t *testing.T, c *hadoop.Cluster, d *rpc.Dialer) *kms.Client {
	t.Helper()
	client := must(kms.New(d, c.KeyProvider()))(t)
	t.Cleanup(client.Close)
	return client
}

// withTokens returns a dialer that has some tokens and no ticket, as a task has.
func withTokens(t *testing.T, c *hadoop.Cluster, overrides settings, tokens ...records.Token) *rpc.Dialer {
	credentials := rpc.NewCredentials(c.User())
	for _, token := range tokens {
		credentials.AddToken(token)
	}
	env := settings{"KRB5CCNAME": t.TempDir() + "/absent", "KRB5_CONFIG": c.Krb5Conf()}
	return dial(t, c, overrides, rpc.Options{Credentials: credentials, Getenv: func(key string) string { return env[key] }})
}

func testKMSAccess(t *testing.T, c *hadoop.Cluster) {
	ctx, login := bounded(t), keyClient(t, c, dial(t, c, nil, rpc.Options{}))
	key, plain := newFileKey(t, c, hadoop.ZoneKey)
	closed, _ := newFileKey(t, c, hadoop.ClosedKey)
	token := must(login.IssueToken(ctx, c.Principal()))(t)
	if expiry := must(login.RenewToken(ctx, token))(t); !expiry.After(time.Now()) {
		t.Errorf("the renewed token expires at %v", expiry)
	}
	for name, client := range map[string]*kms.Client{"a ticket": login, "a token": keyClient(t, c, withTokens(t, c, nil, token))} {
		if got, err := client.Decrypt(ctx, key); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("with %s: a wrong key, or %v", name, err)
		}
		if _, err := client.Decrypt(ctx, closed); !errors.Is(err, rpc.ErrAccessDenied) {
			t.Errorf("with %s, a key that the ACLs close: %v", name, err)
		}
	}
	if _, err := login.RenewToken(ctx, must(login.IssueToken(ctx, "somebody"))(t)); err == nil {
		t.Error("another's token was renewed")
	} else {
		wantText(t, err.Error(), "renewer")
	}

	damaged := token
	damaged.Password = []byte("wrong")
	_, err := keyClient(t, c, withTokens(t, c, nil, damaged)).Decrypt(ctx, key)
	if !errors.Is(err, rpc.ErrInvalidToken) {
		t.Errorf("with a damaged token: %v", err)
	}
	if _, err = keyClient(t, c, withTokens(t, c, nil)).Decrypt(ctx, key); !errors.Is(err, rpc.ErrNoCredentials) {
		t.Errorf("with nothing: %v", err)
	}
	_, err = keyClient(t, c, dial(t, c, settings{"hadoop.ssl.client.conf": "absent.xml"}, rpc.Options{})).Decrypt(ctx, key)
	wantText(t, fmt.Sprint(err), "certificate", "names no trust store")
}

// testKMSKeeper gives an ApplicationMaster a keytab, and a KMS token that is of no use any more.
func testKMSKeeper(t *testing.T, c *hadoop.Cluster) {
	ctx := bounded(t)
	key, plain := newFileKey(t, c, hadoop.ZoneKey)
	dead := records.Token{Kind: records.KMSDelegationToken, Service: c.KeyProvider(), Identifier: []byte("old"), Password: []byte("old")}
	env := settings{amenv.Keytab: c.Keytab(), amenv.Principal: c.Principal(), "KRB5_CONFIG": c.Krb5Conf()}
	keeper := must(delegation.Keep(ctx, withTokens(t, c, nil, dead).WithEnv(func(key string) string { return env[key] })))(t)
	defer keeper.Close()
	if got, err := keyClient(t, c, withTokens(t, c, nil, keeper.ForTasks()...)).Decrypt(ctx, key); err != nil || !bytes.Equal(got, plain) {
		t.Errorf("with a task's tokens: a wrong key, or %v", err)
	}
}

// testKMSFailover kills the servers one by one. A token from the first is good at the second.
func testKMSFailover(t *testing.T, c *hadoop.Cluster) {
	ctx, d := bounded(t), dial(t, c, nil, rpc.Options{})
	key, plain := newFileKey(t, c, hadoop.ZoneKey)
	first := must(kms.New(d, "kms://https@"+c.Address(hadoop.KMS(1))+"/kms"))(t)
	defer first.Close()
	token := must(first.IssueToken(ctx, c.Principal()))(t)
	token.Service = c.KeyProvider()
	c.Kill(t, hadoop.KMS(1))
	for range 10 { // each starts at a server of its own choice
		for _, d := range []*rpc.Dialer{d, withTokens(t, c, nil, token)} {
			if got, err := keyClient(t, c, d).Decrypt(ctx, key); err != nil || !bytes.Equal(got, plain) {
				t.Fatalf("with one server left: a wrong key, or %v", err)
			}
		}
	}
	must(keyClient(t, c, d).RenewToken(ctx, token))(t)
	c.Kill(t, hadoop.KMS(2))
	_, err := keyClient(t, c, d).Decrypt(ctx, key)
	if !errors.Is(err, rpc.ErrUnavailable) {
		t.Fatalf("with no server left: %v", err)
	}
	wantText(t, err.Error(), c.Address(hadoop.KMS(1)), c.Address(hadoop.KMS(2)))
}

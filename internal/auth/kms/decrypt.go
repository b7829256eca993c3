package kms

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/yarnam/yarnam/records"
)

// An EncryptedKey is the key of one file, as the NameNode's FileEncryptionInfo gives it.
type EncryptedKey struct {
	KeyName     string // of the zone's key
	VersionName string // of the zone's key, such as "k@0"
	IV          []byte // the file's
	Material    []byte
}

// Decrypt returns the key with which a file's data is encrypted.
func (c *Client) Decrypt(ctx context.Context, key EncryptedKey) (records.Secret, error) {
	body, _ := json.Marshal(struct { // never fails
		Name     string `json:"name"`
		IV       []byte `json:"iv"`
		Material []byte `json:"material"`
	}{key.KeyName, key.IV, key.Material})
	token, _ := c.HeldToken(ctx)
	reply, err := ask[struct{ Material string }](ctx, c, call{
		method: http.MethodPost, resource: "keyversion/" + url.PathEscape(key.VersionName) + "/_eek",
		query: url.Values{"eek_op": {"decrypt"}}, body: body, token: token,
	})
	if err != nil {
		return nil, fmt.Errorf("decrypting a file's key with %q: %w", key.VersionName, err)
	}
	// Java reads either alphabet, and not every KMS is Apache's.
	material, err := base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(reply.Material))
	if err != nil || len(material) == 0 || len(material) != len(key.Material) {
		return nil, fmt.Errorf("decrypting a file's key with %q: %w", key.VersionName, errNotKMS)
	}
	return material, nil
}

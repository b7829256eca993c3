package truststore

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// password is that of the files in testdata, which keytool wrote. Each holds the same certificate.
const password = "not-a-secret"

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEachFormat(t *testing.T) {
	pem := read(t, "authority.pem")
	for name, store := range map[string]struct {
		data     []byte
		password string
	}{
		"JKS": {data: read(t, "trust.jks")}, "JCEKS": {data: read(t, "trust.jceks")}, "a key store": {data: read(t, "key.jks")},
		"PKCS #12": {read(t, "trust.p12"), password}, "PKCS #12 of an old Java": {read(t, "legacy.p12"), password},
		"PEM": {data: pem}, "PEM from Windows": {data: append([]byte("\ufeff"), bytes.TrimSpace(pem)...)},
	} {
		certificates, err := Parse(store.data, store.password)
		if err != nil || len(certificates) != 1 || certificates[0].Subject.CommonName != "authority.test" {
			t.Errorf("%s: %d certificates, %v", name, len(certificates), err)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	for want, data := range map[string][]byte{
		"password": read(t, "trust.p12"), "cut short": read(t, "trust.jks")[:100], "neither": nil,
		"no certificate": []byte("-----BEGIN CERTIFICATE-----\n"),
	} {
		if _, err := Parse(data, "wrong"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParseJKS(f *testing.F) {
	f.Add(read(f, "trust.jks"))
	f.Add(read(f, "key.jks"))
	f.Add([]byte("\xfe\xed\xfe\xed\x00\x00\x00\x02\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		certificates, _ := parseJKS(data)
		for _, certificate := range certificates {
			if !bytes.Contains(data, certificate.Raw) {
				t.Error("a certificate is not from the file")
			}
		}
	})
}

//go:build hadoop || bench

package objects

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	_ "github.com/yarnam/yarnam/dfs/azure"
	_ "github.com/yarnam/yarnam/dfs/gcs"
	_ "github.com/yarnam/yarnam/dfs/s3"
	"github.com/yarnam/yarnam/internal/test/hadoop"
)

const (
	seaweedVersion = "4.18"
	azuriteVersion = "3.35.0"
	fakeGCSVersion = "v1.56.1"

	s3Key, s3Secret = "dummy-id", "dummy-secret-for-tests"
	// Azurite's one account, whose key Microsoft publishes.
	azureAccount = "devstoreaccount1"
	azureKey     = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)

func TestMain(m *testing.M) {
	// No SDK is to look for the credentials of this machine.
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	_ = os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	hadoop.Main(m)
}

type settings = map[string]string

// A server is an object store on the loopback address, with one bucket.
type server struct {
	address string
	root    string   // the bucket's URL
	site    settings // all but the keys
	keys    settings
}

// direct uses no proxy.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

func startSeaweedFS(t testing.TB) server {
	home := hadoop.Install(t, "seaweedfs-"+seaweedVersion, func(dir string) *exec.Cmd {
		return exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge",
			"seaweedfs="+seaweedVersion)
	})
	users := filepath.Join(t.TempDir(), "users.json")
	check(t, os.WriteFile(users, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, s3Key, s3Secret), 0o600))
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=" + users, "-s3.port.iceberg=0",
		"-master.volumeSizeLimitMB=1024", "-volume.max=40", "-volume.minFreeSpace=0", "-master.telemetry=false",
	}
	var free []string
	for range 8 {
		free = append(free, hadoop.FreePort())
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+free[2*i], "-"+part+".port.grpc="+free[2*i+1])
	}
	address := "127.0.0.1:" + free[0]
	api := s3.New(s3.Options{
		BaseEndpoint: new("http://" + address), Region: "us-east-1", UsePathStyle: true, HTTPClient: direct, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(s3Key, s3Secret, ""),
	})
	hadoop.Serve(t, func() bool {
		_, _ = api.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: new("box")}) // the write shows whether it is there
		_, err := api.PutObject(context.Background(), &s3.PutObjectInput{Bucket: new("box"), Key: new("ready"), Body: strings.NewReader("yes")})
		return err == nil
	}, filepath.Join(home, "bin", "weed"), args...)
	return server{address, "s3a://box", settings{
		"fs.s3a.endpoint": address, "fs.s3a.connection.ssl.enabled": "false", "fs.s3a.endpoint.region": "us-east-1", "fs.s3a.path.style.access": "true",
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
	}, settings{"fs.s3a.access.key": s3Key, "fs.s3a.secret.key": s3Secret}}
}

func installAzurite(t testing.TB) string {
	return hadoop.Install(t, "azurite-"+azuriteVersion, func(dir string) *exec.Cmd {
		return exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "azurite@"+azuriteVersion)
	})
}

// startAzurite returns a server under the name of an account. Only a dialer from [server.dialer] knows that name.
func startAzurite(t testing.TB, port string) server {
	address := "127.0.0.1:" + port
	key, err := container.NewSharedKeyCredential(azureAccount, azureKey)
	check(t, err)
	api, err := container.NewClientWithSharedKeyCredential("http://"+address+"/"+azureAccount+"/box", key,
		&container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: direct, Retry: policy.RetryOptions{MaxRetries: -1}}})
	check(t, err)
	hadoop.Serve(t, func() bool {
		_, _ = api.Create(context.Background(), nil)
		_, err := api.GetProperties(context.Background(), nil)
		return err == nil
	}, "node", filepath.Join(installAzurite(t), "node_modules/azurite/dist/src/blob/main.js"), "--blobHost", "127.0.0.1", "--blobPort", port,
		"--inMemoryPersistence", "--silent", "--loose", "--skipApiVersionCheck", "--disableTelemetry")
	host := azureAccount + ".blob.test:" + port
	return server{address, "wasb://box@" + host, settings{}, settings{"fs.azure.account.key." + host: azureKey}}
}

func startFakeGCS(t testing.TB) server {
	home := hadoop.Install(t, "fake-gcs-server-"+fakeGCSVersion, func(dir string) *exec.Cmd {
		cmd := exec.Command("go", "install", "-ldflags=-s -w", "github.com/fsouza/fake-gcs-server@"+fakeGCSVersion)
		cmd.Env = append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
		return cmd
	})
	port := hadoop.FreePort()
	address := "127.0.0.1:" + port
	hadoop.Serve(t, func() bool {
		reply, err := direct.Post("http://"+address+"/storage/v1/b?project=test", "application/json", strings.NewReader(`{"name":"box"}`))
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	}, filepath.Join(home, "fake-gcs-server"), "-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory",
		"-public-host", address, "-external-url", "http://"+address, "-log-level", "error")
	return server{address, "gs://box", settings{
		"fs.gs.storage.root.url": "http://" + address + "/", "fs.gs.auth.type": "UNAUTHENTICATED", "fs.gs.project.id": "test",
		"fs.gs.impl": "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem", "fs.gs.client.type": "HTTP_API_CLIENT",
	}, settings{}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

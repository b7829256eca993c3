// Am is the program of package amcrash, with every driver.
package main

import (
	"log"
	"os"

	_ "github.com/yarnam/yarnam/dfs/azure"
	_ "github.com/yarnam/yarnam/dfs/gcs"
	_ "github.com/yarnam/yarnam/dfs/s3"
	"github.com/yarnam/yarnam/internal/test/amcrash/program"
)

func main() {
	// If its keys or settings do not arrive it must fail, and not look for the machine's identity.
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	program.Main()
}

package conf_test

import (
	"fmt"
	"log"

	"github.com/yarnam/yarnam/conf"
)

func ExampleLoadDir() {
	c, err := conf.LoadDir("../testdata/site/ha")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.ResourceManagers(conf.ClientPort))
	fmt.Println(c.Strings("hadoop.rpc.protection"))
	// Output:
	// [rm1.prod.example:8032 rm2.prod.example:8032] <nil>
	// [privacy integrity]
}

func ExampleNew() {
	c := conf.New(map[string]string{"yarn.resourcemanager.hostname": "rm.example"})
	fmt.Println(c.Get("yarn.resourcemanager.scheduler.address"))
	// Output: rm.example:8030
}

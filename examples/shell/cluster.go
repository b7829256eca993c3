package main

import (
	"fmt"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// connect returns a dialer for the cluster that the environment names, or else
// for an embedded one, which runs until stop is called.
func connect(j job) (d *rpc.Dialer, stop func() error, err error) {
	site, err := conf.Load(nil)
	if err != nil {
		return nil, nil, err
	}
	if !site.Found() {
		return embed()
	}
	opts := rpc.Options{Config: site, Logger: warnings()}
	if j.keytab != "" {
		opts.Credentials = rpc.KeytabCredentials(j.keytab, j.principal)
	}
	d, err = rpc.NewDialer(opts)
	return d, func() error { return nil }, err
}

func embed() (*rpc.Dialer, func() error, error) {
	fmt.Fprintln(os.Stderr, "No Hadoop configuration is named by HADOOP_CONF_DIR, YARN_CONF_DIR or HADOOP_HOME:\n"+
		"running on an embedded cluster, on this machine, inside this process.")
	cluster, err := yarntest.Start(yarntest.Options{Output: showOutput})
	if err != nil {
		return nil, nil, err
	}
	return cluster.Dialer(), cluster.Close, nil
}

func showOutput(c *yarntest.Container, file, line string) {
	out, name := os.Stdout, c.Getenv(master.EnvTask)
	if file == "stderr" {
		out = os.Stderr
	}
	if c.Master {
		name = "master"
	}
	fmt.Fprintf(out, "[%s] %s\n", name, line)
}

// warnings returns a logger that prints the library's warnings and errors.
func warnings() *zap.Logger {
	format := zapcore.EncoderConfig{LevelKey: "level", MessageKey: "message", EncodeLevel: zapcore.LowercaseLevelEncoder, ConsoleSeparator: ": "}
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), os.Stderr, zap.WarnLevel))
}

package main

import (
	"context"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// tryStaging stages files as a job would, and shows what that warns of. There are no nameNodes unless the
// default file system is HDFS.
func (d *doctor) tryStaging(ctx context.Context, opts rpc.Options, nameNodes []string) {
	var warnings strings.Builder
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	opts.Logger = zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(&warnings)), zap.WarnLevel))
	dialer, err := rpc.NewDialer(opts)
	if err != nil {
		d.fail("settings", err)
		return
	}
	service := "staging"
	if len(nameNodes) > 0 && opts.Config.Get("yarnam.staging-dir") == "" {
		service = "HDFS"
	} else {
		nameNodes = nil // a job may do without them
	}
	d.try(ctx, dialer, service, nameNodes, stage)
	for warning := range strings.Lines(warnings.String()) {
		d.say("note", strings.TrimSpace(warning))
	}
}

func stage(ctx context.Context, dialer *rpc.Dialer) (string, error) {
	client, err := rm.New(dialer)
	if err != nil {
		return "", err
	}
	defer client.Close()
	dir, err := client.CheckStaging(ctx, rm.Spec{})
	return "applications are staged in " + dir, err
}

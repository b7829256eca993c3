package scenario

import (
	"context"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// SubmitSpec submits an application as users do. It is killed when the test ends.
func (e *Env) SubmitSpec(t testing.TB, spec rm.Spec) *rm.Application {
	t.Helper()
	client, err := rm.New(e.Dialer(t))
	Must(t, err)
	t.Cleanup(func() { Must(t, client.Close()) })
	app, err := client.Submit(Context(t), spec)
	Must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		if t.Failed() {
			e.logAttempts(ctx, t, app)
		}
		Must(t, app.Kill(ctx))
	})
	return app
}

// logAttempts logs how each attempt of an application fared, and the last words of its master.
func (e *Env) logAttempts(ctx context.Context, t testing.TB, app *rm.Application) {
	t.Helper()
	var reply pb.GetApplicationAttemptsResponse
	request := &pb.GetApplicationAttemptsRequest{ApplicationId: convert.ApplicationIDToPB(app.ID())}
	if err := e.Call(t, conf.ClientPort, "getApplicationAttempts", request, &reply); err != nil {
		t.Log(err)
	}
	for _, attempt := range reply.GetApplicationAttempts() {
		var stderr strings.Builder
		master := records.Container{ID: convert.ContainerIDFromPB(attempt.GetAmContainerId())}
		if err := app.CopyLog(ctx, &stderr, master, rm.LogOptions{File: "stderr", Tail: 2000}); err != nil {
			stderr.WriteString(err.Error())
		}
		t.Logf("%v: %v %s\n%s", master.ID, attempt.GetYarnApplicationAttemptState(), attempt.GetDiagnostics(), &stderr)
	}
}

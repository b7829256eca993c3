// Package rm is the client of the ResourceManager: it submits applications,
// watches and kills them, and lists the cluster's nodes and queues.
//
// [Client.Submit] copies a program and its files to the cluster's file system,
// creates the change log, fetches delegation tokens, and has YARN start the
// program as the ApplicationMaster (AM). By default that program is the running
// one, so one binary can be both client and AM:
//
//	app, err := client.Submit(ctx, rm.Spec{Name: "index", Args: os.Args[1:]})
//	if err != nil {
//		return err
//	}
//	report, err := app.Wait(ctx)
//	if err != nil {
//		return err
//	}
//	return errors.Join(report.Err(), app.Cleanup(ctx))
//
// With [Spec.Unmanaged] nothing is started. The caller acts as the AM itself,
// through [Application.Dialer].
//
// Every call waits out a restart or failover of the ResourceManager.
package rm

// Package service keeps replicas of a program running, whatever its language, and tells others where they are:
//
//	scheduler, err := service.Start(ctx, m, service.Spec{
//		Name: "scheduler", Request: small, Ports: []string{"main"},
//		Launch: launch.Shell(`dask scheduler --port $PORT_main`),
//	})
//	workers, err := service.Start(ctx, m, service.Spec{
//		Name: "worker", Replicas: 4, Request: large, Needs: []string{"scheduler"},
//		Launch: launch.Shell(`dask worker $SERVICE_scheduler_main`),
//	})
//
// A service gives its replicas free ports, probes them, replaces those that die, drains those that leave,
// and upgrades them a few at a time. The master follows it through a [Service], and tasks and clients through
// a [Client]. A program in another language gets an agent from [WithAgent].
//
// # Promises
//
//   - What is wanted, each replica's addresses and readiness, and an upgrade's progress are in the change log
//     before anyone is told of them. A later attempt that calls [Start] again restarts no healthy replica,
//     and goes on with whatever was under way.
//   - No ready replica is taken down if fewer would be left than [Rolling] allows, unless the cluster is about
//     to preempt it. None is started if there would be more than that allows.
//   - A replica leaves discovery before it is drained, and is drained before it is stopped.
//   - A replica is found dead only while its node answers, so a master that is cut off kills none.
//
// All methods are safe for concurrent use.
package service

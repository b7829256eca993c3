package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/remotelogs"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
	"github.com/yarnam/yarnam/rm/internal/nmweb"
	"github.com/yarnam/yarnam/rpc"
)

// shortCutTimeout bounds a question to the ResourceManager that only saves asking a node.
const shortCutTimeout = 5 * time.Second

// uploadPatience bounds the wait for an upload that is under way, and a follower's for a file system that fails.
const uploadPatience = time.Minute

// containerLogs are the two places that have a container's logs: its node, and the aggregated files.
type containerLogs struct {
	app       *Application
	container records.Container
	rolled    bool // nodes upload while the application runs
	followed  bool

	report *pb.ApplicationReport // the latest; nil if the ResourceManager has forgotten the application
	finder *aggregated.Finder    // made on first use
	warned bool

	unsureSince time.Time // since when the aggregated files may have been incomplete
}

// byName holds the parts of each log file.
type byName = map[string][]aggregated.Part

func (l *containerLogs) nodeName() string {
	if l.container.HTTPAddress == "" && l.container.Node.Host != "" {
		return l.container.Node.String()
	}
	return cmp.Or(l.container.HTTPAddress, "any node")
}

// findNode makes sure that the container has its HTTPAddress.
func (l *containerLogs) findNode(ctx context.Context) error {
	if l.container.HTTPAddress != "" {
		return nil
	}
	found, err := l.app.seek(ctx, l.container)
	if err == nil {
		l.container = found
	}
	return err
}

// onNode returns the size of each file that the node has.
func (l *containerLogs) onNode(ctx context.Context) (map[string]int64, error) {
	if err := l.findNode(ctx); err != nil {
		return nil, err
	}
	files, err := l.app.client.web().Files(ctx, l.container)
	if len(files) == 0 {
		return nil, cmp.Or(err, nmweb.ErrAbsent)
	}
	sizes := map[string]int64{}
	for _, f := range files {
		sizes[f.Name] = f.Size
	}
	return sizes, nil
}

func (l *containerLogs) refresh(ctx context.Context) error {
	report, err := l.app.fetch(ctx)
	if err != nil && !errors.Is(err, rpc.ErrApplicationNotFound) {
		return err
	}
	l.report = report
	if l.finder == nil {
		dirs := remotelogs.Directories(l.app.client.dialer.Config(), l.user(), l.app.id)
		l.finder = aggregated.NewFinder(l.app.client.fs, dirs)
	}
	return nil
}

func (l *containerLogs) user() string {
	return cmp.Or(l.report.GetUser(), l.app.client.dialer.Credentials().User())
}

func (l *containerLogs) ended() bool {
	return l.report == nil || stateFromPB(l.report.GetYarnApplicationState()).Ended()
}

// aggregates prefers the cluster's word to that of our site files.
func (l *containerLogs) aggregates() bool {
	if l.report != nil && l.report.LogAggregationStatus != nil {
		return l.report.GetLogAggregationStatus() != pb.LogAggregationStatus_LOG_DISABLED
	}
	return remotelogs.Enabled(l.app.client.dialer.Config())
}

// uploading reports whether a node may have more to upload.
func (l *containerLogs) uploading() bool {
	switch l.report.GetLogAggregationStatus() {
	case pb.LogAggregationStatus_LOG_NOT_START, pb.LogAggregationStatus_LOG_RUNNING, pb.LogAggregationStatus_LOG_RUNNING_WITH_FAILURE:
		return true
	default:
		return !l.ended()
	}
}

// settled returns the aggregated logs if the nodes have finished uploading. Then there is no need to wait for a
// node, which may be long gone. It leaves any failure to be met again the long way.
func (l *containerLogs) settled(ctx context.Context) byName {
	if !remotelogs.Enabled(l.app.client.dialer.Config()) {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, shortCutTimeout)
	defer cancel()
	if l.refresh(brief) != nil || l.uploading() {
		return nil
	}
	parts, _ := l.uploaded(ctx)
	return parts
}

// uploaded returns what has been aggregated so far.
func (l *containerLogs) uploaded(ctx context.Context) (byName, error) {
	if l.finder == nil {
		if err := l.refresh(ctx); err != nil {
			return nil, err
		}
	}
	if !l.aggregates() {
		return nil, nil
	}
	parts, err := l.finder.Parts(ctx, l.container)
	if err != nil {
		return nil, err
	}
	named := byName{}
	for _, p := range parts {
		named[p.Name] = append(named[p.Name], p)
	}
	return named, nil
}

// awaitUploaded is uploaded, but waits for a while if bytes may be in neither place. A node of Hadoop 2 deletes
// a log before the TFile that holds it has its name.
func (l *containerLogs) awaitUploaded(ctx context.Context) (byName, error) {
	for wait := firstLogPause; ; wait = min(2*wait, lastLogPause) {
		parts, err := l.uploaded(ctx)
		unsure := l.followed && mayMend(err)
		if err == nil {
			mayUpload := l.uploading() || l.report != nil && l.report.LogAggregationStatus == nil
			unsure = mayUpload && l.finder.UnderWay() && (l.rolled || len(parts) == 0)
		}
		if !unsure {
			l.unsureSince = time.Time{}
			return parts, err
		}
		if l.unsureSince = cmp.Or(l.unsureSince, time.Now()); time.Since(l.unsureSince) >= uploadPatience {
			return parts, err
		}
		if !retry.Sleep(ctx, wait) {
			return nil, context.Cause(ctx)
		}
	}
}

// mayMend reports whether a failure to read the aggregated files may be an outage.
func mayMend(err error) bool {
	lasting := []error{
		aggregated.ErrCorrupt, aggregated.ErrUnfinished, errors.ErrUnsupported, fs.ErrInvalid, fs.ErrPermission,
		rpc.ErrAccessDenied, rpc.ErrNoCredentials, rpc.ErrAuthentication, rpc.ErrInvalidToken,
	}
	return err != nil && !slices.ContainsFunc(lasting, func(kind error) bool { return errors.Is(err, kind) })
}

// rolledAway is awaitUploaded, for a caller that has the node too. One whom the node serves need not be allowed into
// the directory, so that is only a warning.
func (l *containerLogs) rolledAway(ctx context.Context) (byName, error) {
	parts, err := l.awaitUploaded(ctx)
	switch {
	case errors.Is(err, aggregated.ErrUnfinished) && !errors.Is(err, aggregated.ErrCorrupt): // an IFile, whose node still has it all
		return nil, nil
	case errors.Is(err, aggregated.ErrUnlisted) && !mayMend(err):
		if !l.warned && ctx.Err() == nil {
			l.app.client.dialer.Logger().Warn("reading only the logs that are on the node", zap.Stringer("container", l.container.ID), zap.Error(err))
		}
		l.warned = true
		return nil, nil
	}
	return parts, err
}

// instead returns the aggregated logs after the node has failed, or says why nobody has them. If they may not be
// all, it returns the node's failure with them.
func (l *containerLogs) instead(ctx context.Context, nodeErr error) (byName, error) {
	absent := errors.Is(nodeErr, nmweb.ErrAbsent)
	if !absent && !remotelogs.Enabled(l.app.client.dialer.Config()) || ctx.Err() != nil {
		return nil, nodeErr
	}
	if err := l.refresh(ctx); err != nil {
		return nil, fmt.Errorf("%w; and then: %w", nodeErr, err)
	}
	parts, err := l.awaitUploaded(ctx)
	switch {
	case len(parts) > 0 && l.rolled && l.uploading() && (!absent || errors.Is(nodeErr, rpc.ErrUnavailable)):
		return parts, nodeErr
	case len(parts) > 0:
		return parts, nil
	case absent:
		return nil, l.explain(err)
	case err != nil && l.ended():
		return nil, fmt.Errorf("%w; nor can the aggregated logs be read: %w", nodeErr, err)
	}
	return nil, nodeErr
}

// explain says why neither place has any log. cause is that of the aggregated files, or nil.
func (l *containerLogs) explain(cause error) error {
	switch site := l.app.client.dialer.Config(); {
	case !l.ended() && cause != nil && l.rolled:
		return fmt.Errorf("%w on the node, and the rolled logs cannot be read: %w", fs.ErrNotExist, cause)
	case !l.ended():
		return fmt.Errorf("%w: the container has not started, or its node has lost its files or is down", fs.ErrNotExist)
	case !l.aggregates():
		return fmt.Errorf("%w: if the container ever ran, they are deleted, as yarn.log-aggregation-enable is off "+
			"and a node then keeps them for yarn.nodemanager.log.retain-seconds", ErrLogsGone)
	case cause != nil:
		return fmt.Errorf("%w: %w; Hadoop's own reader is: yarn logs -applicationId %s -containerId %v -appOwner %s",
			ErrLogsGone, cause, l.app.id, l.container.ID, l.user())
	case l.finder.Directory() == "":
		return fmt.Errorf("%w: there is no directory %s, nor one in an older layout; they have expired (yarn.log-aggregation.retain-seconds), "+
			"or the nodes have other site files", ErrLogsGone, remotelogs.Directories(site, l.user(), l.app.id)[0])
	}
	why := "it never ran, or Spec.LogAggregation left it out"
	if l.uploading() {
		why += ", or its node has yet to upload them"
	} else if status := l.report.GetLogAggregationStatus(); status >= pb.LogAggregationStatus_LOG_FAILED {
		why += fmt.Sprintf(", or they are lost, as the status of aggregation is %v", status)
	}
	return fmt.Errorf("%w: %s has none of this container; %s", ErrLogsGone, l.finder.Directory(), why)
}

func noSuchLog(names []string) error {
	slices.Sort(names)
	return fmt.Errorf("%w: the container has %s", fs.ErrNotExist, strings.Join(slices.Compact(names), ", "))
}

// sizes returns the size of each log file, wherever its bytes are.
func (l *containerLogs) sizes(ctx context.Context) (map[string]int64, error) {
	if parts := l.settled(ctx); len(parts) > 0 {
		return l.addSizes(ctx, nil, parts)
	}
	var parts byName
	onNode, err := l.onNode(ctx)
	switch {
	case err != nil:
		parts, err = l.instead(ctx, err)
	case l.rolled, l.finder != nil && l.refresh(ctx) == nil && l.ended(): // then the node deletes its files one by one
		parts, err = l.rolledAway(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l.addSizes(ctx, onNode, parts)
}

func (l *containerLogs) addSizes(ctx context.Context, onNode map[string]int64, parts byName) (map[string]int64, error) {
	sizes := map[string]int64{}
	maps.Copy(sizes, onNode)
	for name, parts := range parts {
		_, more := onNode[name]
		if len(parts) == 1 && !more {
			sizes[name] = parts[0].Size
			continue
		}
		spans, end, err := l.finder.Join(ctx, aggregated.Position{}, parts, more)
		var rest int64
		if err == nil && more {
			rest, err = l.restOnNode(ctx, name, end)
		}
		if err != nil {
			return nil, err
		}
		sizes[name] = aggregated.Len(spans) + rest
	}
	return sizes, nil
}

// restOnNode returns how many bytes the node's file adds to a log after a position.
func (l *containerLogs) restOnNode(ctx context.Context, name string, at aggregated.Position) (int64, error) {
	cursor := nmweb.Cursor{
		Client: l.app.client.web(), Container: l.container, File: name, Mark: at.Mark,
		Opened: func(context.Context) error { return nil },
	}
	n, err := cursor.Behind(ctx)
	if errors.Is(err, nmweb.ErrAbsent) {
		return 0, nil
	}
	return n, err
}

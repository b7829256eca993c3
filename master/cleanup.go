package master

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/kept"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
)

// cleanUpTimeout bounds the deletion of a finished application's files, and the saving of its history.
const cleanUpTimeout = 30 * time.Second

// keeps reports whether the application was submitted with an rm.Spec.Keep.
func (m *Master) keeps() bool {
	return m.submission.StagingDir != "" && m.dialer.Getenv(amenv.Keep) != ""
}

// saveHistory reports whether the log can go once the application has finished with a status. It comes before
// the verdict, upon which the client cleans up too.
func (m *Master) saveHistory(ctx context.Context, status records.FinalStatus) bool {
	switch {
	case !m.keeps() || m.changes == nil:
		return true
	case status != records.FinalSucceeded:
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	err := m.changes.SaveHistory(ctx, m.fs, m.submission.StagingDir+"/"+kept.History)
	if err != nil {
		m.log.Warn("keeping the whole change log, as its history could not be saved", zap.Error(err))
	}
	return err == nil
}

// cleanUp deletes the files of an application that has finished, but for those that stay for its client.
func (m *Master) cleanUp(ctx context.Context, removeLog bool) {
	ctx, cancel := context.WithTimeout(ctx, cleanUpTimeout)
	defer cancel()
	if log := m.changes; log != nil {
		_ = log.Close() // it cannot fail
	}
	var logErr, stateErr, dirErr error
	if removeLog && m.logDir != "" {
		logErr = m.fs.RemoveAll(ctx, m.logDir)
	}
	switch dir := m.submission.StagingDir; {
	case dir == "":
	case m.keeps() || len(m.last.result) > 0:
		if dirErr = kept.Trim(ctx, m.fs, dir); removeLog {
			stateErr = m.fs.RemoveAll(ctx, dir+"/"+kept.State)
		}
	default:
		dirErr = m.fs.RemoveAll(ctx, dir)
	}
	if err := errors.Join(logErr, stateErr, dirErr); err != nil {
		m.log.Warn("could not delete a finished application's files", zap.Error(err))
	}
}

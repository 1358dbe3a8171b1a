package instance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"halley/internal/api"
	"halley/internal/config"
)

// A command must be able to stop a server of any other version, so these two
// routes of the socket never change.
const (
	linePath = "/control/line"
	stopPath = "/control/stop"
)

// answerLimit is how long a server may take to pick up.
const answerLimit = 20 * time.Second

// errBusy is the refusal of a StopIfIdle.
var errBusy = errors.New("the server is busy")

// Stop is a way to ask a server to leave.
type Stop string

// The ways to stop. Followers are told to reconnect after all but StopForGood,
// which they would undo by starting a server.
const (
	StopForGood Stop = "for-good"
	// StopIfIdle is refused by a server with work or with another client. Timers
	// that are not due are no work, so the caller must start a successor.
	StopIfIdle Stop = "if-idle"
	// StopForSuccessor makes way for a server that takes over the work.
	StopForSuccessor Stop = "for-successor"
)

// Line is an open connection to a server. It keeps the server from leaving
// for idleness, and is the last thing that a leaving server closes.
type Line struct {
	Info api.ServerInfo

	home   Home
	body   io.ReadCloser
	hangUp context.CancelFunc
}

// Call opens a line to the home's server, or returns ErrNoServer. ctx bounds
// only the calling.
func (h Home) Call(ctx context.Context) (*Line, error) {
	open, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	calling, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	defer context.AfterFunc(calling, hangUp)()

	line := &Line{home: h, hangUp: hangUp}
	err := line.open(open)
	if err == nil {
		return line, nil
	}
	line.Close()
	if unusable, ok := errors.AsType[*config.Error](err); ok {
		return nil, unusable
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if calling.Err() != nil {
		return nil, h.unresponsive()
	}
	return nil, ErrNoServer
}

func (l *Line) open(ctx context.Context) error {
	response, err := l.home.control(ctx, http.MethodGet, linePath) //nolint:bodyclose // Close does.
	if err != nil {
		return err
	}
	l.body = response.Body
	if response.StatusCode != http.StatusOK {
		return ErrNoServer
	}
	return json.NewDecoder(l.body).Decode(&l.Info)
}

// Close hangs up.
func (l *Line) Close() {
	l.hangUp()
	if l.body != nil {
		l.body.Close()
	}
}

// Stop asks the server to leave, and returns once it has let go of the home.
func (l *Line) Stop(ctx context.Context, how Stop) error {
	waiting, cancel := context.WithTimeout(ctx, releaseLimit)
	defer cancel()
	defer context.AfterFunc(waiting, l.hangUp)()

	// If the request fails, the server is already going, and the line tells when.
	if response, err := l.home.control(waiting, http.MethodPost, stopPath+"?how="+url.QueryEscape(string(how))); err == nil {
		response.Body.Close()
		if response.StatusCode == http.StatusConflict {
			return errBusy
		}
	}
	_, _ = io.Copy(io.Discard, l.body)
	if ctx.Err() == nil && waiting.Err() != nil {
		return fmt.Errorf("The server was asked to stop and has not. End its process, %d.", l.Info.PID)
	}
	return ctx.Err()
}

func (h Home) control(ctx context.Context, method, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, Origin+path, nil)
	if err != nil {
		return nil, err
	}
	return h.HTTPClient().Do(request)
}

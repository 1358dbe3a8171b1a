package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"halley/internal/api"
	"halley/internal/app/instance"
	"halley/internal/config"
	"halley/internal/task"
)

// maxSends is how many servers one request is put to.
const maxSends = 4

// errLost says that a server took a request and gave no whole reply.
var errLost = errors.New("the server gave no reply")

// request is one call of the API. Its path follows api.Prefix.
type request struct {
	method, path string
	body         any
	files        []task.Upload
}

// call sends a request, and decodes the reply into reply unless that is nil.
func (c *Client) call(ctx context.Context, r request, reply any) error {
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return c.outcomeUnknown()
	}
	return nil
}

// send returns a successful response. If the server is gone it turns to the
// next, but a change that the first may have made is never sent again.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	for sends := 1; ; sends++ {
		response, err := c.sendOnce(ctx, r)
		switch {
		case err == nil:
			return response, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errLost) && r.method != http.MethodGet:
			return nil, c.outcomeUnknown()
		case !errors.Is(err, errLost) && !errors.Is(err, instance.ErrNoServer):
			return nil, err
		case sends == maxSends:
			return nil, c.keepsFailing(err)
		}
		if err := c.reattach(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	text, err := encode(r.body)
	if err != nil {
		return nil, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, instance.Origin+api.Prefix+r.path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	var upload *upload
	if len(r.files) > 0 {
		if upload, err = attachFiles(outgoing, text, r.files); err != nil {
			return nil, err
		}
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, whyUnanswered(err, upload)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, refusal(response)
}

func encode(body any) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	// Escapes would make a goal of markup count sixfold against the limit.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, &task.InputError{Message: fmt.Sprintf("A value cannot be sent (%v). Give ordinary numbers and valid JSON.", err)}
	}
	// A server that refused it halfway might be cut off before it said why.
	if err := api.CheckJSONSize(text.Len()); err != nil {
		return nil, api.ProblemOf(err).Err()
	}
	return text.Bytes(), nil
}

func whyUnanswered(err error, upload *upload) error {
	if failure := upload.failure(); failure != nil {
		return failure
	}
	if unusable, ok := errors.AsType[*config.Error](err); ok {
		return unusable
	}
	if errors.Is(err, instance.ErrNoServer) {
		return instance.ErrNoServer
	}
	return errLost
}

func refusal(response *http.Response) error {
	var problem api.Problem
	if json.NewDecoder(io.LimitReader(response.Body, api.MaxJSONBytes)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("Halley's server answered %q. If it is of another version, run `halley stop` and try again.", response.Status)
	}
	if problem.Code == api.CodeLeaving {
		return instance.ErrNoServer
	}
	return problem.Err()
}

func (c *Client) outcomeUnknown() error {
	return fmt.Errorf("Halley's server ended before it replied. `halley tasks` shows what it did, and %s may say why.", c.log())
}

func (c *Client) keepsFailing(err error) error {
	return fmt.Errorf("Halley's server keeps failing: %w. %s may say why.", err, c.log())
}

func (c *Client) log() string { return instance.Of(c.launcher.Config).Log() }

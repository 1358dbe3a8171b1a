package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"unicode/utf8"

	"halley/internal/api"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/task"
)

// Create starts a task and returns its id. The files are streamed, and one may
// be opened more than once.
func (c *Client) Create(ctx context.Context, spec task.Spec) (string, error) {
	if err := checkText("goal", spec.Goal); err != nil {
		return "", err
	}
	if len(spec.Schema) > 0 && !json.Valid(spec.Schema) {
		return "", &task.InputError{Message: "The schema is not valid JSON. Give a JSON Schema."}
	}
	var created api.CreatedTask
	err := c.call(ctx, request{method: http.MethodPost, path: "/tasks", body: api.NewTaskOf(spec), files: spec.Files}, &created)
	return created.ID, err
}

// Get returns how a task stands. Here and in all other methods, id may be a
// unique prefix.
func (c *Client) Get(ctx context.Context, id string) (task.Result, error) {
	var result task.Result
	err := c.callTask(ctx, id, request{method: http.MethodGet}, &result)
	return result, err
}

// List returns up to limit tasks, the newest first. Zero is the server's
// default of 100.
func (c *Client) List(ctx context.Context, limit int) ([]task.Summary, error) {
	path := "/tasks"
	if limit != 0 {
		path += "?limit=" + strconv.Itoa(limit)
	}
	var list api.TaskList
	err := c.call(ctx, request{method: http.MethodGet, path: path}, &list)
	return list.Tasks, err
}

// Send gives a task a message from the user, which also wakes it.
func (c *Client) Send(ctx context.Context, id string, message task.Message) error {
	if err := checkText("message", message.Text); err != nil {
		return err
	}
	body := api.NewMessage{Text: message.Text, Resumption: api.Resumption(message.Change)}
	return c.callTask(ctx, id, request{method: http.MethodPost, path: "/messages", body: body, files: message.Files}, nil)
}

// Pause stops a task's work until Resume or Send.
func (c *Client) Pause(ctx context.Context, id string) error {
	return c.callTask(ctx, id, request{method: http.MethodPost, path: "/pause"}, nil)
}

// Resume lets a task go on, with the options that change names.
func (c *Client) Resume(ctx context.Context, id string, change event.TaskResumed) error {
	body := api.Resumption{Model: change.Model, BudgetUSD: change.BudgetUSD}
	return c.callTask(ctx, id, request{method: http.MethodPost, path: "/resume", body: body}, nil)
}

// Cancel ends a task's agents and processes.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return c.callTask(ctx, id, request{method: http.MethodPost, path: "/cancel"}, nil)
}

// Remove deletes a task with its log and files.
func (c *Client) Remove(ctx context.Context, id string) error {
	return c.callTask(ctx, id, request{method: http.MethodDelete}, nil)
}

// Fork starts a task from an answer of another, and returns its id. Turn 0 is
// the last.
func (c *Client) Fork(ctx context.Context, id string, turn int) (string, error) {
	var created api.CreatedTask
	err := c.callTask(ctx, id, request{method: http.MethodPost, path: "/fork", body: api.NewFork{Turn: turn}}, &created)
	return created.ID, err
}

// Models returns the models that the server can use, and the roles that they
// fill.
func (c *Client) Models(ctx context.Context) (router.Listing, error) {
	var listing router.Listing
	err := c.call(ctx, request{method: http.MethodGet, path: "/models"}, &listing)
	return listing, err
}

// Info describes the server.
func (c *Client) Info(ctx context.Context) (api.ServerInfo, error) {
	var info api.ServerInfo
	err := c.call(ctx, request{method: http.MethodGet, path: "/server"}, &info)
	return info, err
}

// callTask is call for a request whose path is below that of a task.
func (c *Client) callTask(ctx context.Context, id string, r request, reply any) error {
	path, err := resourcePath("task", id)
	if err != nil {
		return err
	}
	r.path = path + r.path
	return c.call(ctx, r, reply)
}

// resourcePath refuses the ids that would name another route even when escaped.
func resourcePath(kind, id string) (string, error) {
	if id == "" || id == "." || id == ".." || id == "/" {
		return "", &task.InputError{Message: fmt.Sprintf("%q names no %s.", id, kind)}
	}
	return "/" + kind + "s/" + url.PathEscape(id), nil
}

// checkText refuses what JSON would damage in silence.
func checkText(kind, text string) error {
	if !utf8.ValidString(text) {
		return &task.InputError{Message: fmt.Sprintf("The %s is not UTF-8 text. Convert it, or give it as a file.", kind)}
	}
	return nil
}

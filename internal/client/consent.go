package client

import (
	"context"
	"fmt"
	"net/http"

	"halley/internal/api"
	"halley/internal/event"
	"halley/internal/task"
)

// Requests returns all that wait for the user, in every task.
func (c *Client) Requests(ctx context.Context) ([]task.Request, error) {
	var list api.RequestList
	err := c.call(ctx, request{method: http.MethodGet, path: "/requests"}, &list)
	return list.Requests, err
}

// Settle approves, denies or answers a request, and returns the id of its task.
func (c *Client) Settle(ctx context.Context, settled event.RequestSettled) (string, error) {
	verb, known := map[event.Decision]string{event.Approved: "approve", event.Denied: "deny", event.Answered: "answer"}[settled.Decision]
	if !known {
		return "", fmt.Errorf("a user cannot settle a request as %q", settled.Decision)
	}
	if err := checkText("answer", settled.Text); err != nil {
		return "", err
	}
	path, err := resourcePath("request", settled.ID)
	if err != nil {
		return "", err
	}
	var reply api.SettledRequest
	err = c.call(ctx, request{method: http.MethodPost, path: path + "/" + verb, body: api.Reply{Text: settled.Text, For: settled.Scope}}, &reply)
	return reply.Task, err
}

// Grants returns all that the user has given, the oldest first.
func (c *Client) Grants(ctx context.Context) ([]task.Grant, error) {
	var list api.GrantList
	err := c.call(ctx, request{method: http.MethodGet, path: "/grants"}, &list)
	return list.Grants, err
}

// Grant gives one for a task or, if taskID is empty, for all.
func (c *Client) Grant(ctx context.Context, text, taskID string) (task.Grant, error) {
	var grant task.Grant
	err := c.call(ctx, request{method: http.MethodPost, path: "/grants", body: api.NewGrant{Grant: text, Task: taskID}}, &grant)
	return grant, err
}

// Revoke takes a grant back.
func (c *Client) Revoke(ctx context.Context, id string) error {
	path, err := resourcePath("grant", id)
	if err != nil {
		return err
	}
	return c.call(ctx, request{method: http.MethodDelete, path: path}, nil)
}

package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"halley/internal/api"
	"halley/internal/app/instance"
	"halley/internal/capability/schedule"
	"halley/internal/task"
)

// AddSchedule stores a schedule with the files that each of its runs is given.
func (c *Client) AddSchedule(ctx context.Context, body api.NewSchedule, files []task.Upload) (added schedule.Schedule, err error) {
	if err := cmp.Or(checkText("goal", body.Goal), checkText("address", body.Watch), checkText("command", body.WatchCommand)); err != nil {
		return added, err
	}
	err = c.call(ctx, request{method: http.MethodPost, path: "/schedules", body: body, files: files}, &added)
	return added, err
}

// Schedules returns all schedules, the newest first.
func (c *Client) Schedules(ctx context.Context) ([]schedule.Schedule, error) {
	var list api.ScheduleList
	err := c.call(ctx, request{method: http.MethodGet, path: "/schedules"}, &list)
	return list.Schedules, err
}

// Schedule returns how a schedule stands.
func (c *Client) Schedule(ctx context.Context, id string) (found schedule.Schedule, err error) {
	err = c.callSchedule(ctx, id, request{method: http.MethodGet}, &found)
	return found, err
}

// PauseSchedule starts no runs until ResumeSchedule.
func (c *Client) PauseSchedule(ctx context.Context, id string) (paused schedule.Schedule, err error) {
	err = c.callSchedule(ctx, id, request{method: http.MethodPost, path: "/pause"}, &paused)
	return paused, err
}

// ResumeSchedule lets a schedule go on, with the options that amendment names.
func (c *Client) ResumeSchedule(ctx context.Context, id string, amendment schedule.Amendment) (resumed schedule.Schedule, err error) {
	err = c.callSchedule(ctx, id, request{method: http.MethodPost, path: "/resume", body: amendment}, &resumed)
	return resumed, err
}

// RemoveSchedule deletes a schedule with its files, grants and history.
func (c *Client) RemoveSchedule(ctx context.Context, id string) error {
	return c.callSchedule(ctx, id, request{method: http.MethodDelete}, nil)
}

// StartRun runs a schedule now and returns the task, or "" if a watcher has
// found no change.
func (c *Client) StartRun(ctx context.Context, id string, trial bool) (string, error) {
	var started api.StartedRun
	err := c.callSchedule(ctx, id, request{method: http.MethodPost, path: "/runs", body: api.NewRun{Trial: trial}}, &started)
	return started.Task, err
}

// Runs returns up to limit of a schedule's runs, the newest first.
func (c *Client) Runs(ctx context.Context, id string, limit int) ([]schedule.Run, error) {
	var list api.RunList
	err := c.callSchedule(ctx, id, request{method: http.MethodGet, path: "/runs?limit=" + strconv.Itoa(limit)}, &list)
	return list.Runs, err
}

func (c *Client) callSchedule(ctx context.Context, id string, r request, reply any) error {
	path, err := resourcePath("schedule", id)
	if err != nil {
		return &task.InputError{Message: strconv.Quote(id) + " is not the id of a schedule. `halley schedule list` lists them."}
	}
	r.path = path + r.path
	return c.call(ctx, r, reply)
}

// Hook returns the address and the key of one event of a task.
func (c *Client) Hook(ctx context.Context, id, event string) (hook api.HookAddress, err error) {
	if strings.Trim(event, "./") == "" {
		return hook, &task.InputError{Message: strconv.Quote(event) + " is not the name of an event. `halley show TASK --events` says what a task waits for."}
	}
	err = c.callTask(ctx, id, request{method: http.MethodGet, path: "/hooks/" + url.PathEscape(event)}, &hook)
	return hook, err
}

// SendHook signs a body and sends it, as any other sender would.
func (c *Client) SendHook(ctx context.Context, hook api.HookAddress, body []byte) (receipt api.HookReceipt, err error) {
	outgoing, err := http.NewRequestWithContext(ctx, http.MethodPost, instance.Origin+hook.Path, bytes.NewReader(body))
	if err != nil {
		return receipt, err
	}
	if outgoing.Header, err = hook.Sign(rand.Text(), time.Now(), body); err != nil {
		return receipt, err
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return receipt, c.outcomeUnknown()
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return receipt, refusal(response)
	}
	err = json.NewDecoder(response.Body).Decode(&receipt)
	return receipt, err
}

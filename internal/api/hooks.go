package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"halley/internal/capability/schedule"
)

// hookReadLimit keeps a sender without a token from holding a connection.
const hookReadLimit = 15 * time.Second

// HookAddress is where an event of a task is sent, and its key.
type HookAddress struct {
	schedule.Hook
	Path string `json:"path"`
	URL  string `json:"url,omitempty" doc:"Absent while the server has no TCP address."`
}

// HookReceipt says that a webhook is stored.
type HookReceipt struct {
	Duplicate bool `json:"duplicate" doc:"It had come before, and is not given to the task again."`
}

func (a *API) addHooks() {
	route(a, huma.Operation{
		OperationID: "get-hook", Method: http.MethodGet, Path: taskPath + "/hooks/{event}", Summary: "Give the address and the key of an event",
	}, a.getHook)
	route(a, huma.Operation{
		OperationID: "send-hook", Method: http.MethodPost, Path: hooksPath + "/{task}/{event}", Summary: "Send a task an event",
		Description: "It takes no token. Sign the body, any UTF-8 text, by the Standard Webhooks specification or as GitHub does.",
		Security:    []map[string][]string{{}},
		Middlewares: huma.Middlewares{readHook},
	}, a.receiveHook)
}

type hookInput struct {
	TaskID
	Event string `path:"event"`
}

func (a *API) getHook(ctx context.Context, user string, in *hookInput) (*reply[HookAddress], error) {
	hook, err := a.Schedules.Hook(ctx, user, in.ID, in.Event)
	if err != nil {
		return nil, naming("task", in.ID, err)
	}
	address := HookAddress{Hook: hook, Path: hooksPath + "/" + hook.Task + "/" + hook.Event}
	if listening := a.Server.Info(ctx).Address; listening != "" {
		address.URL = "http://" + listening + address.Path
	}
	return &reply[HookAddress]{address}, nil
}

type deliveryKey struct{}

type delivery struct {
	header http.Header
	body   []byte
}

// readHook keeps the body as it was signed, whatever type it declares.
func readHook(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	oversized := tooLarge("The body of a webhook may have at most %d KiB.", schedule.MaxHookBytes>>10)
	if r.ContentLength > schedule.MaxHookBytes {
		oversized.Write(w)
		return
	}
	_ = ctx.SetReadDeadline(time.Now().Add(hookReadLimit))
	switch body, err := io.ReadAll(io.LimitReader(r.Body, schedule.MaxHookBytes+1)); {
	case err != nil:
		badInput("The body broke off.").Write(w)
	case len(body) > schedule.MaxHookBytes:
		oversized.Write(w)
	default:
		_ = ctx.SetReadDeadline(time.Time{})
		next(huma.WithValue(ctx, deliveryKey{}, delivery{r.Header, body}))
	}
}

type receiveHookInput struct {
	Task  string `path:"task" doc:"The task's whole id."`
	Event string `path:"event"`
}

func (a *API) receiveHook(ctx context.Context, _ string, in *receiveHookInput) (*reply[HookReceipt], error) {
	sent := ctx.Value(deliveryKey{}).(delivery)
	duplicate, err := a.Schedules.Receive(ctx, in.Task, in.Event, sent.header, sent.body)
	if err == nil {
		return &reply[HookReceipt]{HookReceipt{Duplicate: duplicate}}, nil
	}
	if errors.Is(err, schedule.ErrUnsigned) {
		return nil, newProblem(http.StatusUnauthorized, CodeUnauthorized, err.Error())
	}
	problem := ProblemOf(naming("task", in.Task, asConflict(err)))
	if problem.Code == CodeInternal || problem.Code == CodeBadSettings { // whose details are not for a stranger
		slog.ErrorContext(ctx, "a webhook was not stored", "error", err)
		problem = newProblem(http.StatusServiceUnavailable, CodeInternal, "The webhook was not stored. Send it again later.")
	}
	return nil, problem
}

package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/event"
	"halley/internal/task"
)

func (a *API) addMessages() {
	route(a, withFiles[NewMessage](a, huma.Operation{
		OperationID: "send-message", Method: http.MethodPost, Path: taskPath + "/messages", Summary: "Give a task words or files, and wake it",
	}), a.sendMessage)
}

type messageInput struct {
	TaskID
	Body NewMessage
}

func (a *API) sendMessage(ctx context.Context, user string, in *messageInput) (*nothing, error) {
	message := task.Message{Text: in.Body.Text, Files: uploadsOf(ctx), Change: event.TaskResumed(in.Body.Resumption)}
	return nil, naming("task", in.ID, a.Tasks.Send(ctx, user, in.ID, message))
}

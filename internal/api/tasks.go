package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/event"
	"halley/internal/task"
)

const (
	tasksPath = Prefix + "/tasks"
	taskPath  = tasksPath + "/{id}"
)

// TaskID is the parameter of every route below a task. It is exported because
// huma fills only exported embedded fields.
type TaskID struct {
	ID string `path:"id" doc:"The task's id, or a prefix that no other shares."`
}

func (a *API) addTasks() {
	route(a, withFiles[NewTask](a, huma.Operation{
		OperationID: "create-task", Method: http.MethodPost, Path: tasksPath, Summary: "Start a task", DefaultStatus: http.StatusCreated,
	}), a.createTask)
	route(a, huma.Operation{OperationID: "list-tasks", Method: http.MethodGet, Path: tasksPath, Summary: "List tasks, the newest first"}, a.listTasks)
	route(a, huma.Operation{OperationID: "get-task", Method: http.MethodGet, Path: taskPath, Summary: "Say how a task stands"}, a.getTask)
	route(a, huma.Operation{
		OperationID: "remove-task", Method: http.MethodDelete, Path: taskPath, Summary: "Delete a task with its log and files",
	}, change(a.Tasks.Remove))
	route(a, huma.Operation{
		OperationID: "pause-task", Method: http.MethodPost, Path: taskPath + "/pause", Summary: "Stop a task's work until it is resumed",
	}, change(a.Tasks.Pause))
	route(a, withJSON(huma.Operation{
		OperationID: "resume-task", Method: http.MethodPost, Path: taskPath + "/resume", Summary: "Let a task go on",
	}), a.resumeTask)
	route(a, huma.Operation{
		OperationID: "cancel-task", Method: http.MethodPost, Path: taskPath + "/cancel", Summary: "End a task's agents and processes",
	}, change(a.Tasks.Cancel))
}

type createdReply struct {
	Location string `header:"Location"`
	Body     CreatedTask
}

func (a *API) createTask(ctx context.Context, user string, in *struct{ Body NewTask }) (*createdReply, error) {
	id, err := a.Tasks.Create(ctx, user, task.Spec{
		Goal: in.Body.Goal, Files: uploadsOf(ctx), Model: in.Body.Model, BudgetUSD: in.Body.BudgetUSD, Mode: in.Body.Mode,
		Allow: in.Body.Allow, Timeout: time.Duration(in.Body.TimeoutSeconds * float64(time.Second)), Schema: in.Body.Schema,
	})
	return &createdReply{Location: tasksPath + "/" + id, Body: CreatedTask{ID: id}}, err
}

type listInput struct {
	Limit int `query:"limit" default:"100" minimum:"1" maximum:"100000"`
}

func (a *API) listTasks(ctx context.Context, user string, in *listInput) (*reply[TaskList], error) {
	tasks, err := a.Tasks.List(ctx, user, in.Limit)
	return &reply[TaskList]{TaskList{Tasks: append([]task.Summary{}, tasks...)}}, err
}

func (a *API) getTask(ctx context.Context, user string, in *TaskID) (*reply[task.Result], error) {
	result, err := a.Tasks.Get(ctx, user, in.ID)
	return &reply[task.Result]{result}, naming("task", in.ID, err)
}

type resumeInput struct {
	TaskID
	Body *Resumption
}

func (a *API) resumeTask(ctx context.Context, user string, in *resumeInput) (*nothing, error) {
	var resumed event.TaskResumed
	if in.Body != nil {
		resumed = event.TaskResumed{Model: in.Body.Model, BudgetUSD: in.Body.BudgetUSD}
	}
	return nil, naming("task", in.ID, a.Tasks.Resume(ctx, user, in.ID, resumed))
}

// change makes a handler of an action that needs only the task's id.
func change(act func(ctx context.Context, user, id string) error) func(context.Context, string, *TaskID) (*nothing, error) {
	return func(ctx context.Context, user string, in *TaskID) (*nothing, error) {
		return nil, naming("task", in.ID, act(ctx, user, in.ID))
	}
}

package api

import (
	"context"
	"net/http"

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
	route(a, withJSON(huma.Operation{
		OperationID: "fork-task", Method: http.MethodPost, Path: taskPath + "/fork", Summary: "Start a task from an answer of this one",
		DefaultStatus: http.StatusCreated,
	}), a.forkTask)
}

type createdReply struct {
	Location string `header:"Location"`
	Body     CreatedTask
}

func (a *API) createTask(ctx context.Context, user string, in *struct{ Body NewTask }) (*createdReply, error) {
	spec := in.Body.Spec()
	spec.Files = uploadsOf(ctx)
	id, err := a.Tasks.Create(ctx, user, spec)
	return &createdReply{Location: tasksPath + "/" + id, Body: CreatedTask{ID: id}}, err
}

type forkInput struct {
	TaskID
	Body *NewFork
}

func (a *API) forkTask(ctx context.Context, user string, in *forkInput) (*createdReply, error) {
	var turn int
	if in.Body != nil {
		turn = in.Body.Turn
	}
	id, err := a.Tasks.Fork(ctx, user, in.ID, turn)
	return &createdReply{Location: tasksPath + "/" + id, Body: CreatedTask{ID: id}}, naming("task", in.ID, err)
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

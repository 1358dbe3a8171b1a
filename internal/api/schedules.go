package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/capability/schedule"
	"halley/internal/event"
	"halley/internal/task"
)

const (
	schedulesPath = Prefix + "/schedules"
	schedulePath  = schedulesPath + "/{id}"
)

// Schedules is what the API asks of *schedule.Service.
type Schedules interface {
	Add(ctx context.Context, owner string, spec schedule.Spec) (schedule.Schedule, error)
	List(ctx context.Context, owner string) ([]schedule.Schedule, error)
	Get(ctx context.Context, owner, id string) (schedule.Schedule, error)
	Pause(ctx context.Context, owner, id string) (schedule.Schedule, error)
	Resume(ctx context.Context, owner, id string, amendment schedule.Amendment) (schedule.Schedule, error)
	Remove(ctx context.Context, owner, id string) error
	RunNow(ctx context.Context, owner, id string, trial bool) (string, error)
	Runs(ctx context.Context, owner, id string, limit int) ([]schedule.Run, error)
	Hook(ctx context.Context, owner, task, event string) (schedule.Hook, error)
	Receive(ctx context.Context, task, event string, header http.Header, body []byte) (duplicate bool, err error)
}

// NewSchedule is the body that adds a schedule: a task, and when to run it.
type NewSchedule struct {
	NewTask
	Cron             string   `json:"cron,omitempty" doc:"Five fields, for a schedule that repeats."`
	At               string   `json:"at,omitempty" doc:"The time of a schedule that runs once. Without an offset it is in the zone."`
	Zone             string   `json:"zone,omitempty" doc:"An IANA time zone. The default is the server's."`
	Watch            string   `json:"watch,omitempty" doc:"Runs only when the page at this URL has changed."`
	WatchCommand     string   `json:"watch_command,omitempty" doc:"Runs only when the output of this command has changed."`
	MonthlyBudgetUSD *float64 `json:"monthly_budget_usd,omitempty" minimum:"0" doc:"The most that all runs may spend in a calendar month. Without it there is no limit."`
	Out              string   `json:"out,omitempty" doc:"A folder on the server's machine, in which each run's outputs get a new one."`
}

// ScheduleList is a list of schedules, the newest first.
type ScheduleList struct {
	Schedules []schedule.Schedule `json:"schedules"`
}

// RunList is a schedule's runs, the newest first.
type RunList struct {
	Runs []schedule.Run `json:"runs"`
}

// NewRun is the body that starts a run out of turn.
type NewRun struct {
	Trial bool `json:"trial,omitempty" doc:"Makes each approval a grant for the schedule as well."`
}

// StartedRun is the reply to NewRun.
type StartedRun struct {
	Task string `json:"task,omitempty" doc:"Absent if a watcher has found no change."`
}

// ScheduleID is the parameter of every route below a schedule.
type ScheduleID struct {
	ID string `path:"id" doc:"The schedule's id, or a prefix that no other shares."`
}

func (a *API) addSchedules() {
	op := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary}
	}
	create := op("create-schedule", http.MethodPost, schedulesPath, "Add a schedule")
	create.DefaultStatus = http.StatusCreated
	route(a, withFiles[NewSchedule](a, create), a.createSchedule)
	route(a, op("list-schedules", http.MethodGet, schedulesPath, "List schedules, the newest first"), a.listSchedules)
	route(a, op("get-schedule", http.MethodGet, schedulePath, "Say how a schedule stands"), a.getSchedule)
	route(a, op("remove-schedule", http.MethodDelete, schedulePath, "Delete a schedule with its files, grants and history"), a.removeSchedule)
	route(a, op("pause-schedule", http.MethodPost, schedulePath+"/pause", "Start no runs until it is resumed"), a.pauseSchedule)
	route(a, withJSON(op("resume-schedule", http.MethodPost, schedulePath+"/resume", "Go on, perhaps with another model or budget")), a.resumeSchedule)
	route(a, withJSON(op("start-run", http.MethodPost, schedulePath+"/runs", "Start a run now")), a.startRun)
	route(a, op("list-runs", http.MethodGet, schedulePath+"/runs", "List a schedule's runs, the newest first"), a.listRuns)
	a.addHooks()
}

type createdSchedule struct {
	Location string `header:"Location"`
	Body     schedule.Schedule
}

func (a *API) createSchedule(ctx context.Context, user string, in *struct{ Body NewSchedule }) (*createdSchedule, error) {
	run := in.Body.Spec()
	spec := schedule.Spec{
		Goal: run.Goal, Cron: in.Body.Cron, At: in.Body.At, Zone: in.Body.Zone, Watch: in.Body.Watch, WatchCommand: in.Body.WatchCommand,
		BudgetUSD: run.BudgetUSD, MonthlyBudgetUSD: in.Body.MonthlyBudgetUSD, Out: in.Body.Out,
		Options: event.Options{
			Model: run.Model, Mode: run.Mode, Allow: run.Allow, TimeoutSeconds: run.Timeout.Seconds(), Schema: run.Schema,
			OnRequest: run.OnRequest, To: run.To, Shares: run.Shares, Repo: run.Repo,
		},
	}
	for _, upload := range uploadsOf(ctx) {
		spec.Files = append(spec.Files, schedule.Upload(upload))
	}
	added, err := a.Schedules.Add(ctx, user, spec)
	return &createdSchedule{Location: schedulesPath + "/" + added.ID, Body: added}, err
}

func (a *API) listSchedules(ctx context.Context, user string, _ *nothing) (*reply[ScheduleList], error) {
	schedules, err := a.Schedules.List(ctx, user)
	return &reply[ScheduleList]{ScheduleList{Schedules: schedules}}, err
}

func (a *API) getSchedule(ctx context.Context, user string, in *ScheduleID) (*reply[schedule.Schedule], error) {
	found, err := a.Schedules.Get(ctx, user, in.ID)
	return &reply[schedule.Schedule]{found}, in.explain(err)
}

func (a *API) removeSchedule(ctx context.Context, user string, in *ScheduleID) (*nothing, error) {
	return nil, in.explain(a.Schedules.Remove(ctx, user, in.ID))
}

func (a *API) pauseSchedule(ctx context.Context, user string, in *ScheduleID) (*reply[schedule.Schedule], error) {
	paused, err := a.Schedules.Pause(ctx, user, in.ID)
	return &reply[schedule.Schedule]{paused}, in.explain(err)
}

type resumeScheduleInput struct {
	ScheduleID
	Body *schedule.Amendment
}

func (a *API) resumeSchedule(ctx context.Context, user string, in *resumeScheduleInput) (*reply[schedule.Schedule], error) {
	var amendment schedule.Amendment
	if in.Body != nil {
		amendment = *in.Body
	}
	resumed, err := a.Schedules.Resume(ctx, user, in.ID, amendment)
	return &reply[schedule.Schedule]{resumed}, in.explain(err)
}

type startRunInput struct {
	ScheduleID
	Body *NewRun
}

func (a *API) startRun(ctx context.Context, user string, in *startRunInput) (*reply[StartedRun], error) {
	id, err := a.Schedules.RunNow(ctx, user, in.ID, in.Body != nil && in.Body.Trial)
	return &reply[StartedRun]{StartedRun{Task: id}}, in.explain(err)
}

type listRunsInput struct {
	ScheduleID
	Limit int `query:"limit" default:"100" minimum:"1" maximum:"100000"`
}

func (a *API) listRuns(ctx context.Context, user string, in *listRunsInput) (*reply[RunList], error) {
	runs, err := a.Schedules.Runs(ctx, user, in.ID, in.Limit)
	return &reply[RunList]{RunList{Runs: append([]schedule.Run{}, runs...)}}, in.explain(err)
}

func (in ScheduleID) explain(err error) error { return naming("schedule", in.ID, asConflict(err)) }

func asConflict(err error) error {
	if conflict, ok := errors.AsType[*schedule.ConflictError](err); ok {
		return &task.ConflictError{Message: conflict.Message}
	}
	return err
}

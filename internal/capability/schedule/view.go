package schedule

import (
	"fmt"
	"io"
	"time"

	"halley/internal/event"
	"halley/internal/notify"
)

// Plan is what a schedule does and when. It is also the stored form.
type Plan struct {
	Goal string    `json:"goal"`
	Cron string    `json:"cron,omitempty"`
	At   time.Time `json:"at,omitzero"`
	Zone string    `json:"zone"`
	// A watcher has one of Watch, a URL, and WatchCommand.
	Watch        string `json:"watch,omitempty"`
	WatchCommand string `json:"watch_command,omitempty"`
	// Options are those of each run.
	Options event.Options `json:"options"`
	// MonthlyBudgetUSD is nil if there is no limit.
	MonthlyBudgetUSD *float64 `json:"monthly_budget_usd,omitempty"`
	// Files counts the files that each run is given.
	Files int `json:"files,omitempty"`
	// Out is a folder of the user's, in which each run's outputs get their own.
	Out string `json:"out,omitempty"`
	// Parent is the task that asked for the schedule, unless the user did.
	Parent string `json:"parent,omitempty"`
}

// Watches reports whether the schedule runs only on a change.
func (p Plan) Watches() bool { return p.Watch != "" || p.WatchCommand != "" }

// Spec is a schedule to be added, with its times as they were written.
type Spec struct {
	Goal, Cron, At, Zone string
	Watch, WatchCommand  string
	// Options.Allow becomes the schedule's grants.
	Options event.Options
	// BudgetUSD is that of each run, and nil for the default.
	BudgetUSD        *float64
	MonthlyBudgetUSD *float64
	Files            []Upload
	Out              string
}

// Upload is one of the user's files. Its name is a slash-separated path below inputs/.
type Upload struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// Amendment holds what changes when a schedule is resumed.
type Amendment struct {
	Model            string   `json:"model,omitempty" doc:"Pins every agent of later runs to one provider/model."`
	BudgetUSD        *float64 `json:"budget_usd,omitempty" minimum:"0" doc:"The most that one run may spend, in dollars."`
	MonthlyBudgetUSD *float64 `json:"monthly_budget_usd,omitempty" minimum:"0" doc:"The most that all runs may spend in a calendar month."`
	NoMonthlyBudget  bool     `json:"no_monthly_budget,omitempty" doc:"Removes the monthly budget."`
}

// State is how a schedule stands.
type State string

// The states.
const (
	Active State = "active"
	Paused State = "paused"
	// Finished is a schedule with no time left to come.
	Finished State = "finished"
)

// Schedule is a plan and how it stands.
type Schedule struct {
	ID string `json:"id"`
	Plan
	State   State     `json:"state" enum:"active,paused,finished"`
	Created time.Time `json:"created"`
	Next    time.Time `json:"next,omitzero"`
	Grants  []string  `json:"grants"`
	LastRun *Run      `json:"last_run,omitempty"`
	// Checked is a watcher's last check, and Fault why that failed.
	Checked time.Time `json:"checked,omitzero"`
	Fault   string    `json:"fault,omitempty"`
	// Warning says what would keep an active schedule from running.
	Warning string `json:"warning,omitempty"`
}

// Cause is why a run was started.
type Cause string

// The causes.
const (
	OnTime   Cause = "time"
	OnChange Cause = "change"
	ByHand   Cause = "manual"
	AsTrial  Cause = "trial"
)

// Run is an entry in a schedule's history.
type Run struct {
	Number int64 `json:"number"`
	// Task is empty if none could be started.
	Task    string    `json:"task,omitempty"`
	Cause   Cause     `json:"cause" enum:"time,change,manual,trial"`
	Due     time.Time `json:"due"`
	Started time.Time `json:"started"`
	Late    bool      `json:"late"`
	// Missed counts the earlier slots that had no run of their own.
	Missed     int               `json:"missed"`
	Status     event.Status      `json:"status"`
	Reason     string            `json:"reason,omitempty"`
	CostUSD    float64           `json:"cost_usd"`
	Deliveries []notify.Delivery `json:"deliveries"`
}

// lateAfter allows for a busy machine.
const lateAfter = time.Minute

func (r Run) late() bool { return r.Missed > 0 || r.Started.Sub(r.Due) > lateAfter }

// ConflictError says that a schedule or a task is in no state for what was asked.
type ConflictError struct{ Message string }

func (e *ConflictError) Error() string { return e.Message }

func conflict(format string, args ...any) error { return &ConflictError{fmt.Sprintf(format, args...)} }

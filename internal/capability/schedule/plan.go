package schedule

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"halley/internal/event"
	"halley/internal/notify"
)

const maxWatchBytes = 64 << 10

// planOf checks a spec. The plan still has its grants in Options.Allow.
func (s *Service) planOf(ctx context.Context, spec Spec) (Plan, error) {
	zone, err := ParseZone(spec.Zone)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Goal: spec.Goal, Cron: squeeze(spec.Cron), Zone: zone.String(), WatchCommand: strings.TrimSpace(spec.WatchCommand),
		Options: spec.Options, MonthlyBudgetUSD: spec.MonthlyBudgetUSD, Files: len(spec.Files), Out: spec.Out,
	}
	if plan.Options.BudgetUSD = s.Config.Budget.TaskUSD(); spec.BudgetUSD != nil {
		plan.Options.BudgetUSD = *spec.BudgetUSD
	}
	if plan.Watch, err = pageAddress(spec.Watch); err != nil {
		return plan, err
	}
	switch once := squeeze(spec.At) != ""; {
	case once == (plan.Cron != ""):
		return plan, refuse("Give either a cron expression, to repeat, or a time, to run once.")
	case plan.Watch != "" && plan.WatchCommand != "":
		return plan, refuse("A watcher has either a page or a command. Add one schedule for each.")
	case len(plan.Watch)+len(plan.WatchCommand) > maxWatchBytes:
		return plan, refuse("What is to be watched is longer than %d KB. Put a long script in a file, and give that to the schedule.", maxWatchBytes>>10)
	case once:
		plan.At, err = futureTime(spec.At, s.DB.Now().In(zone))
	default:
		_, err = ParseCron(plan.Cron, zone)
	}
	if err != nil {
		return plan, err
	}
	return plan, cmp.Or(checkPlaces(plan), notify.Check(s.Config, plan.Options.To), s.checkRuns(ctx, plan))
}

func futureTime(text string, now time.Time) (time.Time, error) {
	at, err := ParseTime(text, now.Location())
	switch {
	case err != nil:
	case at.Before(now.Add(-lateAfter)):
		err = refuse("%s is in the past: it is now %s.", spoken(at), spoken(now))
	case at.After(now.AddDate(100, 0, 0)):
		err = refuse("%s is more than a hundred years off. Check the year.", spoken(at))
	}
	return at, err
}

// checkPlaces finds now what would otherwise fail at the first run, unseen.
func checkPlaces(plan Plan) error {
	var folders []string
	if plan.Out != "" {
		folders = append(folders, plan.Out)
	}
	if filepath.IsAbs(plan.Options.Repo) {
		folders = append(folders, plan.Options.Repo)
	} else if address, err := url.Parse(plan.Options.Repo); err == nil && address.User != nil {
		return refuse("The repository's address has a name or a password in it. Store that with `halley secret set` instead.")
	}
	for _, share := range plan.Options.Shares {
		folders = append(folders, share.Path)
	}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || !filepath.IsAbs(folder) {
			return refuse("The server's machine has no such folder as %q. Give the absolute path of one that exists.", folder)
		}
	}
	return nil
}

func (s *Service) checkRuns(ctx context.Context, plan Plan) error {
	if usd := plan.MonthlyBudgetUSD; usd != nil && (*usd < 0 || math.IsNaN(*usd) || math.IsInf(*usd, 0)) {
		return refuse("The monthly budget must be a number of dollars, 0 or more.")
	}
	return s.Tasks.Check(ctx, event.TaskCreated{Goal: plan.Goal, Options: plan.Options})
}

func pageAddress(typed string) (string, error) {
	if typed = squeeze(typed); typed == "" {
		return "", nil
	}
	if !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	address, err := url.Parse(typed)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return "", refuse("%.200q is not the address of a page. Give one that begins with https:// or http://.", typed)
	case address.User != nil:
		return "", refuse("The address to watch has a password in it. Store that with `halley secret set` instead.")
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address.String(), nil
}

// location falls back to UTC only for showing times: slots reports the fault.
func (p Plan) location() *time.Location {
	if zone, err := ParseZone(p.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// slots returns the function that gives the first slot after a time, or zero.
func (p Plan) slots() (func(after time.Time) time.Time, error) {
	if p.Cron == "" {
		return func(after time.Time) time.Time {
			if p.At.Truncate(time.Microsecond).After(after) {
				return p.At
			}
			return time.Time{}
		}, nil
	}
	zone, err := ParseZone(p.Zone)
	if err != nil {
		return nil, err
	}
	cron, err := ParseCron(p.Cron, zone)
	return cron.Next, err
}

// firstSlot is the one time of a one-off even if that has passed, as it can
// while an approval or a pause lasts.
func (p Plan) firstSlot(now time.Time) (time.Time, error) {
	if p.Cron == "" {
		return p.At, nil
	}
	next, err := p.slots()
	if err != nil {
		return time.Time{}, err
	}
	return next(now), nil
}

// When says in a few words when a schedule runs.
func (p Plan) When() string {
	if p.Cron == "" {
		return "once, on " + spoken(p.At.In(p.location()))
	}
	return p.Cron + " in " + p.Zone
}

package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"halley/internal/tool"
)

const (
	maxCronBytes = 500
	everyHour    = 1<<24 - 1
	// searchYears spans the longest gap between two 29ths of February.
	searchYears = 9
	cronHelp    = `Give five fields (minute, hour, day, month, weekday), such as "0 9 * * MON", or @hourly, @daily, @weekly or @monthly.`
)

// Cron is a cron expression in a time zone.
type Cron struct {
	// wall matches readings of a clock, written as times in UTC. The library
	// alone would run twice in an hour that is repeated.
	wall *cron.SpecSchedule
	zone *time.Location
}

func refuse(format string, args ...any) error {
	return &tool.InputError{Message: fmt.Sprintf(format, args...)}
}

var (
	// dashes are what a word processor makes of a hyphen.
	dashes = strings.NewReplacer("\u2010", "-", "\u2011", "-", "\u2013", "-", "\u2014", "-", "\u2212", "-")
	word   = regexp.MustCompile(`[A-Za-z]{4,}`)
)

// abbreviated cuts the name of a weekday or a month to the three letters that cron knows.
func abbreviated(name string) string {
	for i := range 12 {
		for _, full := range []string{time.Month(i + 1).String(), time.Weekday(i % 7).String()} {
			if strings.HasPrefix(strings.ToLower(full), strings.ToLower(name)) {
				return name[:3]
			}
		}
	}
	return name
}

// ParseCron reads crontab's five fields. With both a day and a weekday, either
// matches, even if one is a step such as */2, where Vixie cron wants both.
func ParseCron(expression string, zone *time.Location) (Cron, error) {
	expression = squeeze(expression)
	switch {
	case len(expression) > maxCronBytes:
		return Cron{}, refuse("The cron expression is longer than %d characters. %s", maxCronBytes, cronHelp)
	case strings.Contains(expression, "TZ="):
		return Cron{}, refuse("The cron expression names a time zone. Give the zone by itself.")
	case strings.HasPrefix(expression, "@"):
		expression = strings.ToLower(expression)
	}
	const fields = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow
	parsed, err := cron.MustNewParser(fields | cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(searchYears).
		Parse(word.ReplaceAllStringFunc(dashes.Replace(expression), abbreviated))
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return Cron{}, refuse("%q is not a cron expression: %q is not a number or a name that its field takes. %s", expression, number.Num, cronHelp)
	}
	if err != nil {
		return Cron{}, refuse("%q is not a cron expression: %v. %s", expression, err, cronHelp)
	}
	wall, byClock := parsed.(*cron.SpecSchedule)
	if !byClock {
		return Cron{}, refuse("%q names no times of day. %s", expression, cronHelp)
	}
	wall.Location = time.UTC
	if wall.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Cron{}, refuse("%q names a date that never comes. Check its day and month.", expression)
	}
	return Cron{wall: wall, zone: zone}, nil
}

// squeeze drops what copying from a page or a file adds to a value.
func squeeze(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, "\uFEFF")), " ")
}

// Next returns the first slot after a time, or zero. A time of day that the
// clocks skip comes when they jump, and one that they repeat comes once. An
// expression for every hour simply follows the clocks.
func (c Cron) Next(after time.Time) time.Time {
	hourly := c.wall.Hour&everyHour == everyHour
	// Each round looks at one stretch of time in which the zone's offset is constant.
	for inside := after.In(c.zone); ; {
		start, end := inside.ZoneBounds()
		if !end.IsZero() && !end.After(inside) { // as Go reports on the last day of some leap years
			end = inside.Add(24 * time.Hour)
		}
		offset := offsetAt(inside)
		from := after.UTC().Add(offset)
		if !hourly && !start.IsZero() {
			if shown := reading(start.Add(-time.Second)); shown.After(from) && offsetAt(start.Add(-time.Second)) > offset {
				from = shown
			}
		}
		wall := c.wall.Next(from)
		switch slot := wall.Add(-offset); {
		case wall.IsZero():
			return time.Time{}
		case end.IsZero() || slot.Before(end):
			return slot.In(c.zone)
		case !hourly && wall.Before(reading(end)):
			return end
		}
		inside, after = end, end.Add(-time.Second)
	}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// reading is what a clock in t's zone shows, as a time in UTC.
func reading(t time.Time) time.Time { return t.UTC().Add(offsetAt(t)) }

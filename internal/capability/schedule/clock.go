package schedule

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Small images and Windows have no zone files.
)

// ParseZone reads the IANA name of a time zone. No name is this machine's zone.
func ParseZone(name string) (*time.Location, error) {
	if name = squeeze(name); name == "" {
		return localZone(), nil
	}
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(strings.ReplaceAll(name, " ", "_"))
	if err != nil || zone == time.Local {
		return nil, refuse("%.80q is not a time zone. Give an IANA name with its capitals, such as America/New_York, Europe/Berlin or UTC.", name)
	}
	return zone, nil
}

// localZone has a name that can be stored, which time.Local may not. It is UTC
// on a machine that does not name its zone.
func localZone() *time.Location {
	name := time.Local.String()
	if name == "Local" {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, below, isPath := strings.Cut(name, "zoneinfo/"); isPath {
		name = below
	}
	if zone, err := time.LoadLocation(name); err == nil {
		return zone
	}
	return time.UTC
}

// timeParts are a weekday, a date, a time of day, and an offset or the letters of one.
var timeParts = regexp.MustCompile(`^(?:([A-Z]{3}),? )?(\d{4}-\d\d-\d\d)(?:[T ](\d\d?:\d\d)(:\d\d(?:\.\d+)?)?)? ?([+-]\d\d(?::?\d\d)?|[A-Z]{1,5})?$`)

// ParseTime reads an RFC 3339 time, or one as Halley prints it. Without an
// offset, it is a time in the zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	const help = `Write it as "2027-03-01 09:00", or with an offset as 2027-03-01T09:00:00-05:00.`
	parts := timeParts.FindStringSubmatch(strings.ToUpper(dashes.Replace(squeeze(text))))
	if parts == nil {
		return time.Time{}, refuse("%.80q is not a time. %s", text, help)
	}
	weekday, date, clock, offset := parts[1], parts[2], cmp.Or(parts[3], "00:00")+cmp.Or(parts[4], ":00"), parts[5]
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return time.Time{}, refuse("The calendar has no %s. Check the month and the day, which come in that order.", date)
	}
	wall, err := time.Parse(time.DateTime, date+" "+clock)
	switch {
	case err != nil:
		return time.Time{}, refuse("%.80q has no time of day from 00:00 to 23:59.", text)
	case weekday != "" && !strings.EqualFold(weekday, wall.Format("Mon")):
		return time.Time{}, refuse("%s is a %s. Correct the date, or leave the weekday out.", date, wall.Weekday())
	case offset == "":
		return firstAt(wall, zone), nil
	case offset == "Z" || offset == "UTC" || offset == "GMT":
		return wall.In(zone), nil
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if shifted, err := time.Parse(layout, offset); err == nil {
			return wall.Add(-offsetAt(shifted)).In(zone), nil
		}
	}
	// Letters name different offsets around the world, so only the zone's own are read.
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		t := wall.Add(-offsetAt(wall.Add(near).In(zone))).In(zone)
		if name, _ := t.Zone(); strings.EqualFold(name, offset) && reading(t).Equal(wall) {
			return t, nil
		}
	}
	return time.Time{}, refuse("%q is not what the time in %s is called on %s. %s", offset, zone, date, help)
}

// firstAt is the first moment at which the zone's clocks show wall or later.
func firstAt(wall time.Time, zone *time.Location) time.Time {
	before := wall.Add(-24 * time.Hour).In(zone)
	early := wall.Add(-offsetAt(before)).In(zone)
	if reading(early).Equal(wall) {
		return early
	}
	if late := wall.Add(-offsetAt(early)).In(zone); reading(late).Equal(wall) {
		return late
	}
	jump, _ := early.ZoneBounds()
	return jump
}

// spoken writes a time for a person or a model.
func spoken(t time.Time) string { return t.Format("Mon 2006-01-02 15:04:05 MST") }

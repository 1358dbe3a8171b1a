package schedule

import (
	"os"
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

// ParseTime reads an RFC 3339 time. Without an offset, it is a time in the zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	written := strings.Replace(strings.ToUpper(squeeze(text)), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout+"Z07:00", written); err == nil {
			return t.In(zone), nil
		}
		if wall, err := time.Parse(layout, written); err == nil {
			return firstAt(wall, zone), nil
		}
	}
	return time.Time{}, refuse(`%.80q is not a time. Write it as "2027-03-01 09:00", or with an offset as 2027-03-01T09:00:00-05:00.`, text)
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

package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"halley/internal/tool"
)

func zoneNamed(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := ParseZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestSlots(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, from, want string }{
		{"a skipped time comes at the next valid instant", "30 2 * * *", "America/New_York", "2027-03-13T00:00:00-05:00",
			"2027-03-13T02:30:00-05:00 2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{"a repeated time comes once", "30 1 * * *", "America/New_York", "2027-11-06T12:00:00-04:00",
			"2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{"also from inside the repeated hour", "30 1 * * *", "America/New_York", "2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"},
		{"the hour after it is not lost", "0 1,2 * * *", "America/New_York", "2027-11-07T00:00:00-04:00", "2027-11-07T01:00:00-04:00 2027-11-07T02:00:00-05:00"},
		{"several skipped times are one", "0,30 2,3 * * *", "America/New_York", "2027-03-14T00:00:00-05:00",
			"2027-03-14T03:00:00-04:00 2027-03-14T03:30:00-04:00 2027-03-15T02:00:00-04:00"},
		{"hourly keeps its pace in autumn", "30 * * * *", "America/New_York", "2027-11-07T01:00:00-04:00",
			"2027-11-07T01:30:00-04:00 2027-11-07T01:30:00-05:00 2027-11-07T02:30:00-05:00"},
		{"and in spring", "30 * * * *", "America/New_York", "2027-03-14T01:00:00-05:00", "2027-03-14T01:30:00-05:00 2027-03-14T03:30:00-04:00"},
		{"a skipped midnight", "@daily", "America/Santiago", "2025-09-06T12:00:00-04:00", "2025-09-07T01:00:00-03:00 2025-09-08T00:00:00-03:00"},
		{"a jump of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T12:00:00+10:30", "2027-10-03T02:30:00+11:00 2027-10-04T02:15:00+11:00"},
		{"day or weekday, as in crontab", "0 9 13 * FRI", "UTC", "2027-01-07T00:00:00Z", "2027-01-08T09:00:00Z 2027-01-13T09:00:00Z 2027-01-15T09:00:00Z"},
		{"the last day", "0 9 L * *", "Asia/Kathmandu", "2028-02-01T00:00:00Z", "2028-02-29T09:00:00+05:45"},
		{"the first Monday", "0 9 * * MON#1", "UTC", "2027-01-05T00:00:00Z", "2027-02-01T09:00:00Z"},
		{"eight years between leap days", "0 0 29 2 *", "Europe/Berlin", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00+01:00"},
		{"the end of a leap year", "0 12 * * *", "Europe/Berlin", "2040-12-30T13:00:00Z", "2040-12-31T12:00:00+01:00 2041-01-01T12:00:00+01:00"},
		{"names in full", "0 9 * february Monday,Tues", "UTC", "2027-01-05T00:00:00Z", "2027-02-01T09:00:00Z 2027-02-02T09:00:00Z 2027-02-08T09:00:00Z"},
		{"an en dash", "0 9 * * 1\u20135", "UTC", "2027-01-08T00:00:00Z", "2027-01-08T09:00:00Z 2027-01-11T09:00:00Z"},
		{"a step in the day is a day too", "0 9 */2 * 1", "UTC", "2027-01-02T00:00:00Z", "2027-01-03T09:00:00Z 2027-01-04T09:00:00Z"},
		{"as pasted", "\uFEFF 0\t9\u00a0* *  7\r\n", " America/New York\n", "2027-01-01T00:00:00Z", "2027-01-03T09:00:00-05:00"},
	} {
		cron, err := ParseCron(c.cron, zoneNamed(t, c.zone))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		slot, _ := time.Parse(time.RFC3339, c.from)
		for want := range strings.FieldsSeq(c.want) {
			if slot = cron.Next(slot); slot.Format(time.RFC3339) != want {
				t.Errorf("%s: got %s, want %s", c.name, slot.Format(time.RFC3339), want)
			}
		}
	}
}

func TestADailySlotComesOnceEachDayInAnyZone(t *testing.T) {
	for _, name := range []string{"America/New_York", "Europe/Dublin", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Chatham"} {
		for _, expression := range []string{"0 0 * * *", "30 0 * * *", "45 1 * * *", "0 2 * * *", "59 2 * * *", "0 3 * * *"} {
			zone := zoneNamed(t, name)
			cron, _ := ParseCron(expression, zone)
			slot := time.Date(2026, 12, 31, 12, 0, 0, 0, zone)
			for day := 1; day <= 731; day++ {
				want := time.Date(2027, 1, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
				if slot = cron.Next(slot); slot.Format(time.DateOnly) != want {
					t.Fatalf("%s in %s: got %s, want a time on %s", expression, name, slot, want)
				}
			}
		}
	}
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2027-03-01 09:00":            "2027-03-01T09:00:00-05:00",
		" 2027-07-01t09:00:30\r\n":    "2027-07-01T09:00:30-04:00",
		"2027-03-01":                  "2027-03-01T00:00:00-05:00",
		"2027-03-01T09:00:00.5z":      "2027-03-01T04:00:00-05:00",
		"2027-03-01 09:00+01:00":      "2027-03-01T03:00:00-05:00",
		"2027-03-01 09:00 +01:00":     "2027-03-01T03:00:00-05:00",
		"2027-03-01 9:00 +0545":       "2027-02-28T22:15:00-05:00",
		"2027-03-01 09:00 UTC":        "2027-03-01T04:00:00-05:00",
		"Sun 2027-11-07 01:30 EDT":    "2027-11-07T01:30:00-04:00",
		"Sun 2027-11-07 01:30:00 EST": "2027-11-07T01:30:00-05:00",
		"2027-03-14 02:30":            "2027-03-14T03:00:00-04:00",
		"2027-03-14 03:30":            "2027-03-14T03:30:00-04:00",
		"2027-11-07 01:30":            "2027-11-07T01:30:00-04:00",
		"2027-11-07 02:00":            "2027-11-07T02:00:00-05:00",
		"2027-11-07T01:30:00-05:00":   "2027-11-07T01:30:00-05:00",
	} {
		if got, err := ParseTime(text, zoneNamed(t, "America/New_York")); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadTimesAreRefusedWithTheCause(t *testing.T) {
	refused := func(input string, err error, want string) {
		t.Helper()
		if _, ok := errors.AsType[*tool.InputError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want a refusal with %q", input, err, want)
		}
	}
	for expression, want := range map[string]string{
		"": "five fields", "every day": "five fields", "0 0 9 * * *": "five fields", "61 * * * *": "61", "*/0 * * * *": "five fields",
		"0 0 30 2 *": "never comes", "@every 1s": "no times of day", "@reboot": "five fields", "CRON_TZ=UTC 0 9 * * *": "zone",
		"0 9 * * Mondy":            `"Mondy" is not a number or a name`,
		strings.Repeat("1,", 1000): "longer than",
	} {
		_, err := ParseCron(expression, time.UTC)
		refused(expression, err, want)
	}
	for _, name := range []string{"Local", "Mars/Olympus", "../../etc/passwd", "+02:00"} {
		_, err := ParseZone(name)
		refused(name, err, "IANA")
	}
	for _, text := range []string{"tomorrow", "01/03/2027", "9:00"} {
		_, err := ParseTime(text, time.UTC)
		refused(text, err, "2027-03-01 09:00")
	}
	for text, want := range map[string]string{
		"2027-02-30 09:00": "calendar has no 2027-02-30", "2027-03-01 25:00": "23:59", "Tue 2027-03-01": "is a Monday", "2027-03-01 09:00 CST": `"CST" is not`,
	} {
		_, err := ParseTime(text, time.UTC)
		refused(text, err, want)
	}
}

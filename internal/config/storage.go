package config

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

const (
	// DefaultTaskLimit is how much a task's commands may keep on disk unless told otherwise.
	DefaultTaskLimit Size = 10e9
	// NoLimit is the limit that nothing passes.
	NoLimit      Size = math.MaxInt64
	minTaskLimit Size = 1e6
)

func (s Size) String() string { return humanize.Bytes(uint64(max(s, 0))) }

// Storage limits what tasks keep on disk.
type Storage struct {
	// Limit is a size such as "10GB", or "off".
	Limit string `toml:"task_limit"`
	// PruneAfter is an age such as "90d", or "off".
	PruneAfter string `toml:"prune_after"`
}

// TaskLimit is how much one task's commands may keep on disk.
func (s Storage) TaskLimit() Size {
	if isOff(s.Limit) {
		return NoLimit
	}
	return cmp.Or(parseSize(s.Limit), DefaultTaskLimit)
}

// PruneAge is how long an ended task is kept, or 0 for ever.
func (s Storage) PruneAge() time.Duration {
	age, _ := ParseAge(s.PruneAfter)
	return age
}

func isOff(text string) bool { return strings.EqualFold(text, "off") }

// parseSize returns 0 for what is not a size. The library would read "1,5GB" as 15 GB.
func parseSize(text string) Size {
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0
	}
	return Size(size)
}

// ParseAge reads a whole number of hours, days or weeks. It takes no "m", which
// could be minutes or months.
func ParseAge(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	parts := regexp.MustCompile(`^(\d{1,4})[\s\p{Zs}]*(h|hours?|d|days?|w|weeks?)$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, errors.New("give a whole number of hours, days or weeks, up to 9999, such as 12h, 90d or 8w")
	}
	count, err := strconv.Atoi(parts[1])
	return time.Duration(count) * map[byte]time.Duration{'h': time.Hour, 'd': day, 'w': 7 * day}[parts[2][0]], err
}

func (c *Config) checkStorage() error {
	limit, age := c.Storage.Limit, c.Storage.PruneAfter
	if key := (Key{"storage", "task_limit"}); c.given(key, limit != "") && !isOff(limit) && parseSize(limit) < minTaskLimit {
		return c.ErrorAt(key, `storage.task_limit must be a size of 1 MB or more with its unit, such as "500MB" or "2.5GB", or "off".`)
	}
	if key := (Key{"storage", "prune_after"}); c.given(key, age != "") && !isOff(age) && c.Storage.PruneAge() == 0 {
		return c.ErrorAt(key, `storage.prune_after must be a whole number of hours, days or weeks above 0, such as "90d", or "off".`)
	}
	return nil
}

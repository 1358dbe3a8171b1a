package schedule

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	udiff "github.com/aymanbagabas/go-udiff"

	"halley/internal/store"
)

const (
	checkLimit = time.Minute
	// maxWatchedText bounds what is stored and compared.
	maxWatchedText = 1 << 20
	// brokenAfter is how many checks in a row must fail before the user is told.
	brokenAfter = 3
)

var errTooLong = fmt.Errorf("its text is longer than %d MB. Watch a command that picks out the part that matters", maxWatchedText>>20)

// sight is what a check found, beside what was known.
type sight struct {
	now, seen, handled string
	// fault says why the check failed, in which case nothing was found.
	fault string
}

func (s sight) changed() bool { return s.fault == "" && s.now != s.seen }

// diff also covers the changes whose runs failed or gave way.
func (s sight) diff() (string, error) {
	before := s.handled
	if before == s.now {
		before = s.seen
	}
	return udiff.ToUnified("before", "now", before, udiff.Lines(before, s.now), udiff.DefaultContextLines)
}

// check looks at what a schedule watches. The first text is only stored. A
// change is stored by the run that it starts, so that a crash cannot lose it.
func (s *Service) check(ctx context.Context, r record) (found sight, err error) {
	text, failure := s.look(ctx, r)
	if ctx.Err() != nil {
		return found, ctx.Err()
	}
	failures := 0
	if found.now = text; failure != nil {
		found.fault, failures = storable(strings.TrimSuffix(failure.Error(), ".")+"."), r.failures+1
	}
	err = s.DB.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE schedules SET checked = $2, failures = $3, fault = $4 WHERE id = $1", r.id, tx.Now().UnixMicro(), failures, found.fault)
		if err == nil && failures == brokenAfter {
			err = s.tell(ctx, tx, r, brokenWatcher, fmt.Sprintf("The last %d checks failed, so a change would go unseen: %s\n\nHalley keeps trying.", failures, found.fault))
		}
		if err != nil || failure != nil {
			return err
		}
		err = tx.QueryRowContext(ctx, "SELECT seen, handled FROM watches WHERE schedule = $1", r.id).Scan(&found.seen, &found.handled)
		if errors.Is(err, sql.ErrNoRows) {
			found.seen, found.handled = text, text
			_, err = tx.ExecContext(ctx, "INSERT INTO watches (schedule, owner, seen, handled) VALUES ($1, $2, $3, $3)", r.id, r.owner, text)
		}
		return err
	})
	return found, err
}

func (s *Service) look(ctx context.Context, r record) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	read := s.readPage
	if r.WatchCommand != "" {
		read = s.readCommand
	}
	text, err := read(ctx, r)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", errors.New("it took more than a minute")
	case err != nil:
		return "", err
	case len(text) > maxWatchedText:
		return "", errTooLong
	}
	return normalised(text), nil
}

// normalised drops the differences that no reader would see.
func normalised(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(storable(text), "\uFEFF"))) {
		lines.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return lines.String()
}

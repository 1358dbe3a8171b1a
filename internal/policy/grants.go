package policy

import (
	"context"
	"database/sql"
	"time"

	"halley/internal/store"
)

// Given is a grant as it is stored. It is for one task, for one schedule, or
// with neither for all of the owner's tasks.
type Given struct {
	ID       string    `json:"id"`
	Grant    string    `json:"grant"`
	Task     string    `json:"task,omitempty"`
	Schedule string    `json:"schedule,omitempty"`
	Created  time.Time `json:"created"`
}

const selectGiven = "SELECT id, rule, COALESCE(task, ''), schedule, created FROM grants"

func scanGiven(from store.Row) (Given, error) {
	var given Given
	var created int64
	err := from.Scan(&given.ID, &given.Grant, &given.Task, &given.Schedule, &created)
	given.Created = time.UnixMicro(created).UTC()
	return given, err
}

// AddGrant stores a grant with its Grant, Task and Schedule. If the owner has
// given the same already, it returns that one, so that one revocation is enough.
func AddGrant(ctx context.Context, tx store.Tx, owner string, given Given) (Given, error) {
	grant, err := ParseGrant(given.Grant)
	if err != nil {
		return Given{}, err
	}
	given.ID, given.Grant, given.Created = store.NewID(), grant.String(), tx.Now()
	same, err := store.Collect(ctx, tx, scanGiven, selectGiven+" WHERE owner = $1 AND rule = $2 AND COALESCE(task, '') = $3 AND schedule = $4",
		owner, given.Grant, given.Task, given.Schedule)
	if err != nil {
		return Given{}, err
	}
	if len(same) > 0 {
		return same[0], nil
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO grants (id, owner, rule, task, schedule, created) VALUES ($1, $2, $3, $4, $5, $6)",
		given.ID, owner, given.Grant, sql.NullString{String: given.Task, Valid: given.Task != ""}, given.Schedule, given.Created.UnixMicro())
	return given, err
}

// ListGrants returns all that the owner has given, the oldest first.
func ListGrants(ctx context.Context, from store.Querier, owner string) ([]Given, error) {
	return store.Collect(ctx, from, scanGiven, selectGiven+" WHERE owner = $1 ORDER BY created, id", owner)
}

// GrantsOf returns those that hold in a task. They are read for each action, so
// that a revocation holds at once.
func GrantsOf(ctx context.Context, from store.Querier, task store.Task) ([]Grant, error) {
	given, err := store.Collect(ctx, from, scanGiven,
		selectGiven+" WHERE owner = $1 AND (task = $2 OR task IS NULL AND schedule IN ('', $3))", task.Owner, task.ID, task.Schedule)
	var grants []Grant
	for _, one := range given {
		// One that a newer version wrote, and this cannot read, allows nothing.
		if grant, err := ParseGrant(one.Grant); err == nil {
			grants = append(grants, grant)
		}
	}
	return grants, err
}

// Revoke removes the owner's one grant whose id begins with prefix.
func Revoke(ctx context.Context, tx store.Tx, owner, prefix string) error {
	given, err := store.FindByPrefix(ctx, tx, scanGiven, selectGiven, owner, prefix)
	if err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM grants WHERE id = $1", given.ID)
	}
	return err
}

// RevokeSchedule removes the grants of a schedule.
func RevokeSchedule(ctx context.Context, tx store.Tx, schedule string) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM grants WHERE schedule = $1 AND schedule <> ''", schedule)
	return err
}

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
)

// ErrAmbiguous says that a prefix begins more than one id.
var ErrAmbiguous = errors.New("ambiguous id")

// NewID is short enough to type, and never begins like a flag.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// FindByPrefix returns the owner's one row whose id begins with prefix. The
// query has no WHERE, and its table has the columns owner and id.
func FindByPrefix[T any](ctx context.Context, from Querier, scan func(Row) (T, error), query, owner, prefix string) (T, error) {
	var none T
	if !couldBeID(prefix) {
		return none, ErrNotFound
	}
	matches, err := Collect(ctx, from, scan, query+" WHERE owner = $1 AND id = $2", owner, prefix)
	if err == nil && len(matches) == 0 {
		matches, err = Collect(ctx, from, scan, query+" WHERE owner = $1 AND id LIKE $2 LIMIT 2", owner, prefix+"%")
	}
	switch {
	case err != nil:
		return none, err
	case len(matches) == 0:
		return none, ErrNotFound
	case len(matches) > 1:
		return none, ErrAmbiguous
	}
	return matches[0], nil
}

// couldBeID also keeps LIKE's wildcards out of a prefix.
func couldBeID(prefix string) bool {
	return prefix != "" && strings.Trim(prefix, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

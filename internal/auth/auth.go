package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Owner is the id of the user to whom a home belongs.
const Owner = "owner"

// Check names the user who made a request, or refuses it.
type Check func(*http.Request) (user string, ok bool)

// Socket is the Check for the Unix socket, which only the owner can open.
func Socket(*http.Request) (string, bool) { return Owner, true }

// Bearer returns a Check that takes the holder of token for the owner.
func Bearer(token string) Check {
	// Comparing hashes hides the token's length as well as its content.
	want := sha256.Sum256([]byte(token))
	return func(r *http.Request) (string, bool) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		given = strings.TrimSpace(given)
		got := sha256.Sum256([]byte(given))
		if given == "" || !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			return "", false
		}
		return Owner, true
	}
}

type userKey struct{}

// WithUser marks a context as that of a user's request.
func WithUser(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// User returns the user that WithUser set, or "", who owns nothing.
func User(ctx context.Context) string {
	user, _ := ctx.Value(userKey{}).(string)
	return user
}

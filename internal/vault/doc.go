// Package vault keeps the user's credentials encrypted, and masks them in text.
package vault

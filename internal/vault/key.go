package vault

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"halley/internal/config"
	"halley/internal/store"
)

// KeyVariable gives the vault's key, before any other place.
const KeyVariable = "HALLEY_VAULT_KEY"

// minKey is as long as 16 random bytes are in hexadecimal.
const minKey = 32

// The places for a key, as the database names them.
const (
	inVariable = "variable"
	inKeyring  = "keyring"
	inFile     = "file"
)

const waysOn = "If the key is lost for good, `halley secret reset` deletes the secrets and starts afresh."

// keys finds the installation's one key. The database remembers its fingerprint,
// so that another key is never taken for it.
type keys struct {
	cfg  *config.Config
	db   *store.Store
	ring *keyring

	found atomic.Pointer[string]
	// making is held across a write, so whoever only reads must not wait for it.
	making sync.Mutex
}

type keyRecord struct{ fingerprint, place string }

func derive(master, use string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(master), nil, "halley vault: "+use, 32) // Only a far longer key fails.
	return key
}

func fingerprintOf(master string) string {
	return hex.EncodeToString(derive(master, "fingerprint")[:12])
}

func keyFault(format string, args ...any) error {
	return &config.Error{Message: fmt.Sprintf(format, args...)}
}

// get returns the key. If there has never been one it makes one, or without
// create returns "".
func (k *keys) get(ctx context.Context, create bool) (string, error) {
	if master := k.found.Load(); master != nil {
		return *master, nil
	}
	var record keyRecord
	err := k.db.Reader().QueryRowContext(ctx, "SELECT fingerprint, place FROM vault_key").Scan(&record.fingerprint, &record.place)
	switch {
	case errors.Is(err, sql.ErrNoRows) && create:
		if err := k.make(ctx); err != nil {
			return "", err
		}
		return k.get(ctx, false)
	case errors.Is(err, sql.ErrNoRows):
		return "", nil
	case err != nil:
		return "", err
	}
	master, err := k.find(ctx, record)
	if err == nil {
		k.found.Store(&master)
	}
	return master, err
}

func (k *keys) forget() { k.found.Store(nil) }

// find takes the right key from any place, so that the user can move it.
func (k *keys) find(ctx context.Context, record keyRecord) (string, error) {
	if master := k.cfg.Env(KeyVariable); master != "" {
		if fingerprintOf(master) != record.fingerprint {
			return "", keyFault("%s is not the key that the vault was made with, which was in %s. Correct or unset it. %s", KeyVariable, k.describe(record.place), waysOn)
		}
		return master, nil
	}
	filed, err := readKeyFile(KeyFile(k.cfg))
	switch {
	case filed != "" && fingerprintOf(filed) == record.fingerprint:
		return filed, nil
	case record.place == inKeyring:
		return k.fromKeyring(ctx, record)
	case err != nil:
		return "", err
	case filed != "":
		return "", keyFault("%s is not the key that the vault was made with, which was in %s. Put the right one there. %s", KeyFile(k.cfg), k.describe(record.place), waysOn)
	}
	return "", keyFault("The vault's key is missing from %s. Put it back, or give it in %s and restart the server. %s", k.describe(record.place), KeyVariable, waysOn)
}

func (k *keys) fromKeyring(ctx context.Context, record keyRecord) (string, error) {
	master, err := k.ring.get(ctx, record.fingerprint)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", keyFault("The vault's key is in the system's keyring, which did not give it (%v). Log in to the desktop and unlock the keyring, or give the key in %s. %s", err, KeyVariable, waysOn)
	case fingerprintOf(master) != record.fingerprint:
		return "", keyFault("The vault's key was changed in the system's keyring. Put it back. %s", waysOn)
	}
	return master, nil
}

func (k *keys) describe(place string) string {
	return map[string]string{inVariable: "the variable " + KeyVariable, inKeyring: "the system's keyring", inFile: KeyFile(k.cfg)}[place]
}

// make records a key, unless another caller or another server has done so first.
func (k *keys) make(ctx context.Context) error {
	k.making.Lock()
	defer k.making.Unlock()
	if master, err := k.get(ctx, false); master != "" || err != nil {
		return err
	}
	master, place, err := k.choose(ctx)
	if err != nil {
		return err
	}
	if len(master) < minKey {
		return keyFault("The key in %s has fewer than %d characters. Make one with `openssl rand -hex 32`.", k.describe(place), minKey)
	}
	return k.db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO vault_key (id, fingerprint, place) VALUES (1, $1, $2) ON CONFLICT DO NOTHING", fingerprintOf(master), place)
		return err
	})
}

// choose returns a key that is safe in its place.
func (k *keys) choose(ctx context.Context) (master, place string, err error) {
	if master = k.cfg.Env(KeyVariable); master != "" {
		return master, inVariable, nil
	}
	if master, err = readKeyFile(KeyFile(k.cfg)); master != "" || err != nil {
		return master, inFile, err
	}
	master = rand.Text() + rand.Text()
	if k.ring.desktop {
		if err = k.ring.set(ctx, fingerprintOf(master), master); err == nil || ctx.Err() != nil {
			return master, inKeyring, err
		}
		slog.WarnContext(ctx, "the keyring did not take the vault's key, so a file holds it", "error", err)
	}
	return master, inFile, writeKeyFile(KeyFile(k.cfg), master)
}

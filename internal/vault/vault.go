package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"halley/internal/config"
	"halley/internal/store"
)

const (
	// MaxSecrets is how many secrets one owner can keep.
	MaxSecrets = 200
	// freshFor is how long a change by another server on the same database can
	// go unseen.
	freshFor = time.Second
)

// Vault is the secrets of one installation.
type Vault struct {
	db   *store.Store
	keys *keys

	mu     sync.Mutex
	opened map[string]*opened
	// changes tells a reading that a change overtook it.
	changes int
}

// opened is one owner's secrets, decrypted.
type opened struct {
	read    time.Time
	rows    []row
	secrets []Revealed
	masker  func() *Masker
}

type row struct {
	Secret
	sealed string
}

// Open touches neither the database nor the key until a secret is needed.
func Open(cfg *config.Config, db *store.Store) *Vault {
	return &Vault{db: db, keys: &keys{cfg: cfg, db: db, ring: systemKeyring(cfg)}, opened: map[string]*opened{}}
}

// Set stores a secret, in the place of any with its name.
func (v *Vault) Set(ctx context.Context, owner string, secret Secret, value string) error {
	secret, err := secret.Checked()
	if err != nil {
		return err
	}
	if value, err = CheckedValue(value); err != nil {
		return err
	}
	box, err := v.box(ctx, true)
	if err != nil {
		return err
	}
	sealed := base64.StdEncoding.EncodeToString(box.Seal(nil, nil, []byte(value), binding(owner, secret)))
	return v.change(ctx, func(tx store.Tx) error {
		var others int
		if err := tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM secrets WHERE owner = $1 AND name <> $2", owner, secret.Name).Scan(&others); err != nil {
			return err
		}
		if others >= MaxSecrets {
			return refuse("The vault holds at most %d secrets. `halley secret rm NAME` makes room.", MaxSecrets)
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO secrets (owner, name, host, header, variable, ask_reads, updated, sealed) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (owner, name) DO UPDATE SET host = excluded.host, header = excluded.header, variable = excluded.variable,
				ask_reads = excluded.ask_reads, updated = excluded.updated, sealed = excluded.sealed`,
			owner, secret.Name, secret.Host, secret.Header, secret.Variable, secret.AskReads, tx.Now().UnixMicro(), sealed)
		return err
	})
}

// List returns the secrets by name. It needs no key.
func (v *Vault) List(ctx context.Context, owner string) ([]Secret, error) {
	rows, err := v.rows(ctx, owner)
	secrets := make([]Secret, len(rows))
	for i, row := range rows {
		secrets[i] = row.Secret
	}
	slices.SortFunc(secrets, func(a, b Secret) int { return strings.Compare(a.Name, b.Name) })
	return secrets, err
}

// Remove deletes a secret, or returns store.ErrNotFound. It needs no key.
func (v *Vault) Remove(ctx context.Context, owner, name string) error {
	if !namePattern().MatchString(name) {
		return store.ErrNotFound
	}
	return v.change(ctx, func(tx store.Tx) error {
		result, err := tx.ExecContext(ctx, "DELETE FROM secrets WHERE owner = $1 AND name = $2", owner, name)
		if err != nil {
			return err
		}
		removed, err := result.RowsAffected()
		if err == nil && removed == 0 {
			return store.ErrNotFound
		}
		return err
	})
}

// Reset is the way on from a lost key. It deletes the owner's secrets and, if no
// others are left, lets the next secret have a new key.
func (v *Vault) Reset(ctx context.Context, owner string) error {
	defer v.keys.forget()
	return v.change(ctx, func(tx store.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM secrets WHERE owner = $1", owner); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM vault_key WHERE NOT EXISTS (SELECT 1 FROM secrets)")
		return err
	})
}

// Reveal returns the secrets with their values, the newest first: of two for one
// host and header, the first is meant. The caller must not change the slice.
func (v *Vault) Reveal(ctx context.Context, owner string) ([]Revealed, error) {
	opened, err := v.open(ctx, owner)
	if err != nil {
		return nil, err
	}
	return opened.secrets, nil
}

// Masker hides the secrets that the owner has now.
func (v *Vault) Masker(ctx context.Context, owner string) (*Masker, error) {
	opened, err := v.open(ctx, owner)
	if err != nil {
		return nil, err
	}
	return opened.masker(), nil
}

// Mask hides the owner's secrets in a text.
func (v *Vault) Mask(ctx context.Context, owner, text string) (string, error) {
	masker, err := v.Masker(ctx, owner)
	if err != nil {
		return "", err
	}
	return masker.String(text), nil
}

// Key returns 32 bytes that are the same for a purpose as long as the vault's
// key is. Its first use may write, so it cannot be called in a transaction.
func (v *Vault) Key(purpose string) ([]byte, error) {
	master, err := v.keys.get(context.Background(), true)
	if err != nil {
		return nil, err
	}
	return derive(master, "purpose "+purpose), nil
}

// ExportKey returns the vault's key as KeyFile or HALLEY_VAULT_KEY would hold it,
// or "" if none has been needed yet.
func (v *Vault) ExportKey(ctx context.Context) (string, error) { return v.keys.get(ctx, false) }

func (v *Vault) change(ctx context.Context, change func(store.Tx) error) error {
	err := v.db.Write(ctx, change)
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.opened)
	v.changes++
	return err
}

func (v *Vault) rows(ctx context.Context, owner string) ([]row, error) {
	scan := func(from store.Row) (r row, err error) {
		var updated int64
		err = from.Scan(&r.Name, &r.Host, &r.Header, &r.Variable, &r.AskReads, &updated, &r.sealed)
		r.Updated = time.UnixMicro(updated).UTC()
		return r, err
	}
	return store.Collect(ctx, v.db.Reader(), scan,
		"SELECT name, host, header, variable, ask_reads, updated, sealed FROM secrets WHERE owner = $1 ORDER BY updated DESC, name", owner)
}

func (v *Vault) open(ctx context.Context, owner string) (*opened, error) {
	v.mu.Lock()
	known, changes := v.opened[owner], v.changes
	v.mu.Unlock()
	if known != nil && time.Since(known.read) < freshFor {
		return known, nil
	}
	rows, err := v.rows(ctx, owner)
	if err != nil {
		return nil, err
	}
	fresh := &opened{read: time.Now(), rows: rows}
	if known != nil && slices.Equal(known.rows, rows) {
		fresh.secrets, fresh.masker = known.secrets, known.masker
	} else {
		secrets, err := v.unseal(ctx, owner, rows)
		if err != nil {
			return nil, err
		}
		fresh.secrets, fresh.masker = secrets, sync.OnceValue(func() *Masker { return NewMasker(secrets) })
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changes == changes {
		v.opened[owner] = fresh
	}
	return fresh, nil
}

func (v *Vault) unseal(ctx context.Context, owner string, rows []row) ([]Revealed, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	box, err := v.box(ctx, false)
	if err != nil {
		return nil, err
	}
	secrets := make([]Revealed, len(rows))
	for i, row := range rows {
		value, err := base64.StdEncoding.DecodeString(row.sealed)
		if err == nil {
			value, err = box.Open(nil, nil, value, binding(owner, row.Secret))
		}
		if err != nil {
			return nil, &config.Error{Message: fmt.Sprintf(
				"The secret %s was damaged, or changed outside Halley. Set it again, or run `halley secret rm %[1]s`.", row.Name)}
		}
		secrets[i] = Revealed{Secret: row.Secret, Value: string(value)}
	}
	return secrets, nil
}

func (v *Vault) box(ctx context.Context, create bool) (cipher.AEAD, error) {
	master, err := v.keys.get(ctx, create)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derive(master, "secrets"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// binding is authenticated with a value, so that whoever can edit the database
// cannot send the value elsewhere.
func binding(owner string, s Secret) []byte {
	text, _ := json.Marshal([]any{owner, s.Name, s.Host, s.Header, s.Variable, s.AskReads})
	return text
}

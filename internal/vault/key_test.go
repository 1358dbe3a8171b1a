package vault

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"halley/internal/config"
)

func (h *home) wantFault(v *Vault, phrase string) {
	h.t.Helper()
	_, err := v.Reveal(h.t.Context(), "ada")
	wantError[*config.Error](h.t, err, phrase)
	wantError[*config.Error](h.t, v.Set(h.t.Context(), "ada", github, "a new token"), phrase)
	_, err = v.Key("webhooks")
	wantError[*config.Error](h.t, err, phrase)
}

func (h *home) wantNoKeyFile() {
	h.t.Helper()
	if _, err := os.Stat(KeyFile(h.cfg)); !errors.Is(err, os.ErrNotExist) {
		h.t.Errorf("there is a key file (%v)", err)
	}
}

func TestNoKeyIsMadeUntilOneIsNeeded(t *testing.T) {
	h := newHome(t, "")
	h.wantValues(h.start(), "ada")
	if key, err := h.start().ExportKey(t.Context()); key != "" || err != nil {
		t.Errorf("got %q, %v", key, err)
	}
	h.wantNoKeyFile()
	first, err := h.start().Key("webhooks")
	h.must(err)
	again, _ := h.start().Key("webhooks")
	other, _ := h.start().Key("other")
	if len(first) != 32 || !bytes.Equal(first, again) || bytes.Equal(first, other) {
		t.Errorf("got %x, %x and %x", first, again, other)
	}
}

func TestALostKeyIsNeverReplacedUnasked(t *testing.T) {
	h := newHome(t, "")
	h.must(h.start().Set(t.Context(), "ada", github, token))
	file := KeyFile(h.cfg)
	key, err := os.ReadFile(file)
	h.must(err)

	h.must(os.Chmod(file, 0o644))
	h.wantFault(h.start(), "chmod 600")
	h.must(os.Remove(file))
	v := h.start()
	h.wantFault(v, "missing from "+file)
	h.wantNoKeyFile()
	h.must(os.WriteFile(file, []byte(strings.Repeat("x", 40)), 0o600))
	h.wantFault(v, "is not the key")
	h.must(os.WriteFile(file, []byte("\ufeff"+strings.TrimSpace(string(key))+"\r\n"), 0o600))
	h.wantValues(v, "ada", token)

	h.must(os.Remove(file))
	v = h.start()
	h.must(v.Reset(t.Context(), "ada"))
	h.must(v.Set(t.Context(), "ada", github, "a new token"))
	h.wantValues(h.start(), "ada", "a new token")
}

func TestResetKeepsTheKeyOfOtherOwners(t *testing.T) {
	h := newHome(t, "")
	h.must(h.start().Set(t.Context(), "bob", github, token))
	h.must(h.start().Reset(t.Context(), "ada"))
	h.wantValues(h.start(), "bob", token)
}

func TestTheVariableComesFirst(t *testing.T) {
	h := newHome(t, "")
	h.env[KeyVariable] = "password"
	wantError[*config.Error](t, h.start().Set(t.Context(), "ada", github, token), "fewer than 32")
	key := strings.Repeat("7f", 32)
	h.env[KeyVariable] = key + "\n"
	h.must(h.start().Set(t.Context(), "ada", github, token))
	h.wantNoKeyFile()
	h.env[KeyVariable] = key + "0"
	h.wantFault(h.start(), KeyVariable+" is not the key")
	h.env[KeyVariable] = ""
	h.wantFault(h.start(), "missing from the variable")
	h.must(os.WriteFile(KeyFile(h.cfg), []byte(key), 0o600))
	h.wantValues(h.start(), "ada", token)
}

// desktop starts a server whose keyring is a map, and fails with refusal if set.
func (h *home) desktop(items map[string]string, refusal *error) *Vault {
	v := h.start()
	v.keys.ring = &keyring{
		reachable: true, desktop: true,
		read: func(_, account string) (string, error) { return items[account], *refusal },
		write: func(_, account, value string) error {
			items[account] = value
			return *refusal
		},
	}
	return v
}

func TestTheKeyringHoldsTheKeyOnADesktop(t *testing.T) {
	h, items := newHome(t, ""), map[string]string{}
	var refusal error
	h.must(h.desktop(items, &refusal).Set(t.Context(), "ada", github, token))
	h.wantNoKeyFile()
	h.wantFault(h.start(), "cannot be reached from this session")

	refusal = errors.New("the prompt was dismissed")
	v := h.desktop(items, &refusal)
	h.wantFault(v, "unlock the keyring")
	h.wantNoKeyFile()
	refusal = nil
	h.wantValues(v, "ada", token)

	var err error
	h.env[KeyVariable], err = v.ExportKey(t.Context())
	h.must(err)
	h.wantValues(h.start(), "ada", token)
}

func TestAFileHoldsTheKeyThatTheKeyringRefuses(t *testing.T) {
	h, refusal := newHome(t, ""), errors.New("no such service")
	h.must(h.desktop(map[string]string{}, &refusal).Set(t.Context(), "ada", github, token))
	h.wantValues(h.start(), "ada", token)
}

func TestALockedKeyringIsWaitedForOnceAndMayOpenLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unlocked := make(chan struct{})
		var prompts atomic.Int32
		ring := &keyring{reachable: true, read: func(string, string) (string, error) {
			prompts.Add(1)
			<-unlocked
			return "the key", nil
		}}
		if _, err := ring.get(t.Context(), "a"); !errors.Is(err, errKeyringSilent) {
			t.Errorf("got %v", err)
		}
		brief, cancel := context.WithTimeout(t.Context(), keyringPatience/10)
		defer cancel()
		if _, err := ring.get(brief, "a"); !errors.Is(err, errKeyringSilent) {
			t.Errorf("the second call waited again: %v", err)
		}
		close(unlocked)
		synctest.Wait()
		if key, err := ring.get(t.Context(), "a"); key != "the key" || err != nil || prompts.Load() != 1 {
			t.Errorf("got %q, %v after %d prompts", key, err, prompts.Load())
		}
	})
}

func TestWhereAKeyringIsUsed(t *testing.T) {
	const session = "DBUS_SESSION_BUS_ADDRESS USER "
	for set, want := range map[string][2]bool{
		"": {false, false}, "DISPLAY": {false, false}, session + "DISPLAY": {true, true},
		session + "DISPLAY SSH_CONNECTION": {true, false}, session + "DISPLAY " + KeyringVariable: {false, false},
	} {
		ring := systemKeyring(&config.Config{Getenv: func(name string) string {
			return map[bool]string{true: "off"}[strings.Contains(" "+set+" ", " "+name+" ")]
		}})
		if got := [2]bool{ring.reachable, ring.desktop}; got != want {
			t.Errorf("with %s: got %v", set, got)
		}
	}
}

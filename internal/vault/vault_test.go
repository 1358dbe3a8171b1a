package vault

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/store"
	"halley/internal/testkit/pgtest"
	"halley/internal/tool"
)

const token = "t0ken-for-the-tests"

var github = Secret{Name: "github", Host: "api.github.com"}

// home is an installation whose environment has no keyring.
type home struct {
	t   *testing.T
	env map[string]string
	cfg *config.Config
	db  *store.Store
}

func newHome(t *testing.T, databaseURL string) *home {
	h := &home{t: t, env: map[string]string{}}
	h.cfg = &config.Config{Home: t.TempDir(), Getenv: func(name string) string { return h.env[name] }, Store: config.Store{URL: databaseURL}}
	var err error
	h.db, err = store.Open(t.Context(), h.cfg)
	h.must(err)
	t.Cleanup(func() { h.db.Close() })
	return h
}

// start is a start of the server.
func (h *home) start() *Vault { return Open(h.cfg, h.db) }

func (h *home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *home) wantValues(v *Vault, owner string, want ...string) {
	h.t.Helper()
	secrets, err := v.Reveal(h.t.Context(), owner)
	h.must(err)
	var got []string
	for _, secret := range secrets {
		got = append(got, secret.Value)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		h.t.Errorf("got %q, want %q", got, want)
	}
}

func wantError[E error](t *testing.T, err error, phrase string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %T %v, want one with %q", err, err, phrase)
	}
}

func TestLifeOfASecret(t *testing.T) {
	for name, address := range map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "" }, "postgres": pgtest.URL} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, address(t))
			v, ctx := h.start(), t.Context()
			h.wantValues(v, "ada")
			h.must(v.Set(ctx, "ada", github, "\ufeff an older token\r\n"))
			h.wantValues(v, "ada", "an older token")
			h.must(v.Set(ctx, "ada", github, token))
			h.must(v.Set(ctx, "ada", Secret{Name: "wiki", Host: "wiki.example", AskReads: true}, "the newest"))
			h.wantValues(v, "ada", "the newest", token)
			h.wantValues(h.start(), "ada", "the newest", token)
			h.wantValues(v, "bob")
			if masked, err := v.Mask(ctx, "ada", "is "+token); err != nil || masked != "is [secret github]" {
				t.Errorf("got %q, %v", masked, err)
			}
			if list, err := v.List(ctx, "ada"); err != nil || len(list) != 2 || list[0].Name != "github" || !list[1].AskReads {
				t.Errorf("got %v, %v", list, err)
			}
			if err := v.Remove(ctx, "bob", "github"); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("got %v", err)
			}
			h.must(v.Remove(ctx, "ada", "github"))
			h.wantValues(v, "ada", "the newest")
			h.must(v.Reset(ctx, "ada"))
			h.wantValues(v, "ada")
		})
	}
}

func TestNoFileOrPrintoutHoldsAValue(t *testing.T) {
	h := newHome(t, "")
	v := h.start()
	h.must(v.Set(t.Context(), "ada", github, token))
	secrets, err := v.Reveal(t.Context(), "ada")
	h.must(err)
	all, _ := json.Marshal(secrets)
	all = fmt.Appendf(all, "%v %+v", secrets, secrets)
	files, _ := filepath.Glob(filepath.Join(h.cfg.Home, "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		all = append(all, content...)
	}
	if !bytes.Contains(all, []byte("vault_key")) || NewMasker(secrets).String(string(all)) != string(all) {
		t.Error("the database was not read, or the value is there")
	}
}

func TestAValueIsBoundToWhereItGoes(t *testing.T) {
	for _, edit := range []string{"host = 'other.example'", "header = 'X-Echo: {}'", "name = 'other'", "ask_reads = FALSE", "sealed = 'AAAA'"} {
		h := newHome(t, "")
		h.must(h.start().Set(t.Context(), "ada", Secret{Name: "a", Host: "a.example", AskReads: true}, token))
		h.must(h.db.Write(t.Context(), func(tx store.Tx) error {
			_, err := tx.ExecContext(t.Context(), "UPDATE secrets SET "+edit)
			return err
		}))
		_, err := h.start().Reveal(t.Context(), "ada")
		wantError[*config.Error](t, err, "changed outside Halley")
	}
}

func TestFirstSecretsSetTogetherShareOneKey(t *testing.T) {
	h := newHome(t, "")
	v := h.start()
	var setting sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		setting.Go(func() {
			if err := v.Set(t.Context(), "ada", Secret{Name: name, Host: "a.example"}, token); err != nil {
				t.Error(err)
			}
		})
	}
	setting.Wait()
	h.wantValues(h.start(), "ada", token, token, token, token)
}

func TestAFormUndoesNoChoiceOfTheUsers(t *testing.T) {
	h := newHome(t, "")
	v, ctx := h.start(), t.Context()
	h.must(v.Set(ctx, "ada", Secret{Name: "a", Host: "a.example", Header: "X-Key: {}", Variable: "A_KEY", AskReads: true}, "expired"))
	wantError[*tool.InputError](t, v.Keep(ctx, "ada", event.SecretForm{Name: "a", Host: "b.example"}, token), "is for a.example")
	h.wantValues(v, "ada", "expired")
	h.must(v.Keep(ctx, "ada", event.SecretForm{Name: "a", Host: "https://A.example/"}, token))
	h.must(v.Keep(ctx, "ada", event.SecretForm{Name: "b", Host: "a.example"}, token))
	h.wantValues(v, "ada", token, token)
	if list, _ := v.List(ctx, "ada"); list[0].Header != "X-Key: {}" || list[0].Variable != "A_KEY" || !list[0].AskReads || !list[1].AskReads {
		t.Errorf("got %+v", list)
	}
}

func TestHostsAsTheyAreTyped(t *testing.T) {
	for typed, want := range map[string]string{
		" API.GitHub.com. ": "api.github.com", "https://a.example/": "a.example", "a.example:443": "a.example", "a.example:8443": "a.example:8443",
		"http://wiki": "wiki:80", "[::1]:9000": "[::1]:9000", "[::1]": "[::1]", "bücher.example": "xn--bcher-kva.example",
		"": "", "*.example.com": "", "a.example/v1": "", "a.example:0": "", "a.example:x": "", "me@a.example": "", "a b": "", "ftp://a.example": "",
	} {
		got, err := Secret{Name: "a", Host: typed}.Checked()
		if want == "" {
			wantError[*tool.InputError](t, err, "")
		} else if err != nil || got.Host != want {
			t.Errorf("%q: got %q, %v", typed, got.Host, err)
		}
	}
}

func TestRefusalsNameTheCauseAndNotTheValue(t *testing.T) {
	v := newHome(t, "").start()
	for _, test := range []struct {
		secret        Secret
		value, phrase string
	}{
		{Secret{Name: "a/" + token, Host: "a.example"}, token, "name"},
		{Secret{Name: "a", Host: "a.example", Header: "Authorization: Bearer " + token}, token, "{} once"},
		{Secret{Name: "a", Host: "a.example", Header: "X: {}\r\nY: z"}, token, "one line"},
		{Secret{Name: "a", Host: "a.example", Header: "Host: {}"}, token, "cannot carry"},
		{Secret{Name: "a", Host: "a.example", Variable: "KEY=" + token}, token, "variable's name"},
		{Secret{Name: "a", Host: "a.example", Variable: "https_proxy"}, token, "another variable"},
		{github, " \n", "empty"},
		{github, "12345", "fewer than 6"},
		{github, token + "\nsecond", "more than one line"},
		{github, token + "\u200b", "invisible"},
		{github, strings.Repeat(token, 1000), "over 8 KB"},
	} {
		err := v.Set(t.Context(), "ada", test.secret, test.value)
		if wantError[*tool.InputError](t, err, test.phrase); err != nil && strings.Contains(err.Error(), token) {
			t.Errorf("%v repeats the value", err)
		}
	}
}

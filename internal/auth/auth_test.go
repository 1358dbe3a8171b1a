package auth_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/auth"
	"halley/internal/config"
)

func TestBearerAdmitsOnlyTheToken(t *testing.T) {
	for _, c := range []struct {
		token, header string
		admitted      bool
	}{
		{"secret", "Bearer secret", true},
		{"secret", "bearer  secret", true},
		{"secret", "", false},
		{"secret", "secret", false},
		{"secret", "Basic secret", false},
		{"secret", "Bearer secre", false},
		{"secret", "Bearer secrets", false},
		{"secret", "Bearer SECRET", false},
		{"", "Bearer ", false},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("Authorization", c.header)
		user, ok := auth.Bearer(c.token)(r)
		if ok != c.admitted || (user == auth.Owner) != c.admitted {
			t.Errorf("token %q, header %q: got %q, %v", c.token, c.header, user, ok)
		}
	}
}

func TestTokenIsMadeOnceAndKeptPrivate(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir()}
	first, err := auth.LoadToken(cfg)
	if err != nil || len(first.Value) < 26 {
		t.Fatalf("got %+v, %v", first, err)
	}
	if info, err := os.Stat(first.File); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file: %v, %v", info, err)
	}
	if again, err := auth.LoadToken(cfg); err != nil || again != first {
		t.Errorf("second load: %+v, %v", again, err)
	}
	if other, _ := auth.LoadToken(&config.Config{Home: t.TempDir()}); other.Value == first.Value {
		t.Error("two homes have one token")
	}
}

func TestVariableTakesThePlaceOfTheFile(t *testing.T) {
	cfg := &config.Config{Home: t.TempDir(), Getenv: func(name string) string {
		return map[string]string{"HALLEY_TOKEN": " pasted\n"}[name]
	}}
	if token, err := auth.LoadToken(cfg); err != nil || token != (auth.Token{Value: "pasted"}) {
		t.Errorf("got %+v, %v", token, err)
	}
	if entries, _ := os.ReadDir(cfg.Home); len(entries) > 0 {
		t.Errorf("the home has %v", entries)
	}
}

func TestTokenFileAsUsersSaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		content       string
		mode          os.FileMode
		prefix, fault string
	}{
		"CRLF":           {"abc\r\n", 0o600, "abc", ""},
		"UTF-8 with BOM": {"\xef\xbb\xbfabc", 0o600, "abc", ""},
		"UTF-16":         {"\xff\xfea\x00b\x00c\x00\r\x00\n\x00", 0o600, "abc", ""},
		"blank and open": {"\n", 0o644, "halley_", ""},
		"open to others": {"abc", 0o644, "", "needs 0600"},
		"two lines":      {"abc\ndef", 0o600, "", "one line"},
		"not ASCII":      {"pässword", 0o600, "", "ASCII"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := &config.Config{Home: t.TempDir()}
			file := filepath.Join(cfg.Home, "token")
			if err := errors.Join(os.WriteFile(file, []byte(c.content), c.mode), os.Chmod(file, c.mode)); err != nil {
				t.Fatal(err)
			}
			token, err := auth.LoadToken(cfg)
			if c.fault != "" {
				if _, typed := errors.AsType[*config.Error](err); !typed || !strings.Contains(err.Error(), c.fault) {
					t.Fatalf("got %v, want a settings error with %q", err, c.fault)
				}
				return
			}
			if err != nil || !strings.HasPrefix(token.Value, c.prefix) || strings.TrimSpace(token.Value) != token.Value {
				t.Fatalf("got %q, %v", token.Value, err)
			}
			if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
				t.Errorf("mode %v", info.Mode())
			}
		})
	}
}

package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"halley/internal/llm"
)

const sample = `# Café settings
[providers.lab]
api = "openai-chat"
base_url = "http://lab.invalid/v1"
api_key_env = "LAB_KEY"

[models."lab/small"]
context = 32768
max_output = 4096
input_price = 1
output_price = 5.5

[roles]
default = "lab/small"
coding = ["anthropic/claude", "lab/small"]

[network]
mode = "allowlist"
allow = ["*.example.com"]
allow_private = ["127.0.0.2:9000"]

[store]
url = "postgres://db.invalid/halley"
`

func loadIn(t *testing.T, home, text string) (*Config, error) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(environment("HALLEY_HOME=" + home))
}

func mustLoad(t *testing.T, home, text string) *Config {
	t.Helper()
	c, err := loadIn(t, home, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func environment(variables ...string) func(string) string {
	return func(name string) string {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Fatalf("got %v, want a settings error with %q", err, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q lacks %q", err, phrase)
		}
	}
}

// savedForms is a text as editors save it.
func savedForms(t *testing.T, text string) map[string]string {
	t.Helper()
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"clean": text, "BOM": "\ufeff" + text, "CRLF": windows, "BOM and CRLF": "\ufeff" + windows, "UTF-16": wide,
		"no last newline": strings.TrimSpace(text), "trailing space": strings.ReplaceAll(text, "\n", " \t\n"),
	}
}

func TestAFileIsReadTheSameHoweverItWasSaved(t *testing.T) {
	want := &Config{
		Providers: map[string]Provider{"lab": {API: "openai-chat", BaseURL: "http://lab.invalid/v1", APIKeyEnv: "LAB_KEY"}},
		Models:    map[string]Model{"lab/small": {Context: 32768, MaxOutput: 4096, InputPrice: new(1.0), OutputPrice: new(5.5)}},
		Roles:     map[string]Chain{"default": {"lab/small"}, "coding": {"anthropic/claude", "lab/small"}},
		Network:   Network{Mode: "allowlist", Allow: []string{"*.example.com"}, AllowPrivate: []string{"127.0.0.2:9000"}},
		Sandbox:   Sandbox{Backend: "bubblewrap"},
		Store:     Store{URL: "postgres://db.invalid/halley"},
		Budget:    Budget{Task: 5},
	}
	for form, text := range savedForms(t, sample) {
		got := mustLoad(t, t.TempDir(), text)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}), cmpopts.IgnoreFields(Config{}, "Home", "Cache", "Getenv")); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
	for _, text := range savedForms(t, sample+"port = 1\n") {
		_, err := loadIn(t, t.TempDir(), text)
		wantError(t, err, "line 24: store.port is not a setting")
	}
}

func TestABadSettingNamesItsLine(t *testing.T) {
	const lab = "[providers.lab]\napi = 'gemini'\n"
	for _, c := range []struct {
		text   string
		line   int
		phrase string
	}{
		{"\n[networks]", 2, `Did you mean "network"?`},
		{"[network]\n\nmod = 'off'", 3, `Did you mean "mode"?`},
		{"network.mode = 'closed'", 1, "Use one of: open, allowlist, off."},
		{"[network]\nmode = ''", 2, "is not a network mode"},
		{"[network]\nmode = off", 2, "not valid TOML"},
		{"[network]\nmode = “off”", 2, "straight quotes"},
		{"[network]\nmode = 'off'\nmode = 'open'", 3, "Write each setting once"},
		{"[network]\nmode =\u00a0'off'", 2, "no-break space"},
		{"[network]\n\u200bmode = 'off'", 2, "invisible character"},
		{"[network]\rmode = 'off'\r", 1, "LF or CRLF"},
		{"[network]\n# caf\xe9\n", 2, "Save it as UTF-8"},
		{"[network]\nallow = ['a.com']", 2, `Add mode = "allowlist"`},
		{"[network]\nmode = 'allowlist'\nallow = [\n'a.com',\n'https://b.com',\n]", 5, "is not a host"},
		{"[network]\nallow_private = ['10.0.0.300']", 2, "is not an address"},
		{"[network]\nallow_private = ['10.0.0.3:99999']", 2, "is not an address"},
		{"[network]\nproxy = 'proxy:3128'", 2, "must be a URL"},
		{"[network]\nca_file = 'missing.pem'", 2, "cannot read network.ca_file"},
		{"[network]\nca_file = 'config.toml'", 2, "holds no certificate"},
		{"mode = 'off'", 1, "is not a setting"},
		{"roles = 'lab/small'", 1, "must be a table"},
		{"\n[[providers]]", 2, "must be a table"},
		{"[providers.lab]\nbase_url = 'http://lab.invalid'", 1, "needs an api"},
		{"[providers.lab]\napi = 'openai_chat'", 2, `Did you mean "openai-chat"?`},
		{"[providers.local]", 1, "another name"},
		{"[providers.'a/b']", 1, "only letters"},
		{lab, 1, "needs a base_url"},
		{lab + "base_url = 'lab.invalid:8080'", 3, "begins with http://"},
		{lab + "base_url = 'http://lab.invalid/v1/chat/completions/'", 3, "must stop before /chat/completions"},
		{"[providers.openai]\nidle_seconds = 0", 2, "from 1 to 86400"},
		{"[providers.openai]\nlocal = 'yes'", 2, "true or false"},
		{"[models.small]", 1, "Write provider/model"},
		{"[models.'openai/x']\ncontext = '32k'", 2, "whole number"},
		{"[models.'openai/x']\ncontext = 32", 2, "A 32K window is 32768"},
		{"[models.'openai/x']\ncontext = 4096\nmax_output = 5000", 3, "from 1 to 4096"},
		{"[models.'openai/x']\ninput_price = -1", 2, "0 or more"},
		{"[models.'openai/x']\ninput_price = nan", 2, "must be a number"},
		{"[models]\n\n'openai/x' = { output_price = '$5' }", 3, "must be a number"},
		{"[roles]\ncodng = 'openai/x'", 2, `Did you mean "coding"?`},
		{"[roles]\ndefault = []", 2, "empty list"},
		{"[roles]\ndefault = [1]", 2, "text in quotes"},
		{"[roles]\ndefault = [\n'openai/x',\n'opnai/y']", 4, `Did you mean "openai"?`},
		{"[sandbox]\nbackend = 'docker'", 2, "is not a sandbox backend"},
		{"[store]\nurl = 'mysql://db.invalid'", 2, "postgres://"},
		{"[budget]\ntask = 0", 2, "above 0"},
	} {
		t.Run(c.text, func(t *testing.T) {
			_, err := loadIn(t, t.TempDir(), c.text)
			wantError(t, err, fmt.Sprintf("config.toml, line %d: ", c.line), c.phrase)
		})
	}
}

func TestAMisplacedSecretIsRefusedAndNotRepeated(t *testing.T) {
	const secret = "AIzaSyB1c2D3e4F5g6H7i8J9k0LmNoPqRsTuVwX"
	for _, text := range []string{
		"[providers.gemini]\napi_key = '%s'",
		"[providers.gemini]\napi_key_env = '%s'",
		"[providers.gemini]\napi_key_env = %s",
		"[providers.gemini]\nbase_url = 'https://lab.invalid/?key=%s'",
		"[store]\nurl = 'mysql://me:%s@db.invalid'",
		"[network]\nproxy = 'me:%s@proxy.invalid'",
	} {
		_, err := loadIn(t, t.TempDir(), fmt.Sprintf(text, secret))
		wantError(t, err, "line 2")
		if strings.Contains(err.Error(), secret) {
			t.Errorf("the secret is in %q", err)
		}
	}
}

func TestAFileThatCannotBeSettingsIsRefused(t *testing.T) {
	_, err := loadIn(t, t.TempDir(), strings.Repeat("# padding\n", 110_000))
	wantError(t, err, "over 1 MB")
	_, err = loadIn(t, t.TempDir(), "a = "+strings.Repeat("[", 50_000))
	wantError(t, err, "line 1")

	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "config.toml"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err = Load(environment("HALLEY_HOME=" + home))
	wantError(t, err, "Cannot read the settings")
}

func TestNoFileGivesTheDefaultsAndCreatesNothing(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	c, err := Load(environment("HALLEY_HOME=" + home))
	if err != nil {
		t.Fatal(err)
	}
	if c.Network.Mode != "open" || c.Sandbox.Backend != "bubblewrap" || c.Budget.Task != 5 {
		t.Errorf("got %+v", c)
	}
	if _, err := os.Stat(home); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the home folder: got %v, want it missing", err)
	}
}

func TestTheFileOverridesPresetsFieldByFieldAndKeepsItsOrder(t *testing.T) {
	all := mustLoad(t, t.TempDir(), `
[providers.zeta]
api = "gemini"
base_url = "http://zeta.invalid"
[providers.alpha]
api = "anthropic"
base_url = "http://alpha.invalid"
local = true
[providers.anthropic]
base_url = "http://gateway.invalid"
idle_seconds = 30`).AllProviders()
	want := []NamedProvider{
		{Name: "anthropic", API: llm.Anthropic, BaseURL: "http://gateway.invalid", APIKeyEnv: "ANTHROPIC_API_KEY", IdleLimit: 30 * time.Second, Preset: true},
		{Name: "zeta", API: llm.Gemini, BaseURL: "http://zeta.invalid"},
		{Name: "alpha", API: llm.Anthropic, BaseURL: "http://alpha.invalid", Local: true},
	}
	if diff := cmp.Diff(want, append(all[:1:1], all[len(all)-2:]...)); diff != "" {
		t.Error(diff)
	}
}

func TestTheFingerprintFollowsTheFileAndTheFolder(t *testing.T) {
	home := t.TempDir()
	first := mustLoad(t, home, sample).Fingerprint()
	if mustLoad(t, home, sample).Fingerprint() != first {
		t.Error("the same settings gave another fingerprint")
	}
	if mustLoad(t, home, sample+"[budget]\ntask = 9").Fingerprint() == first || mustLoad(t, t.TempDir(), sample).Fingerprint() == first {
		t.Error("other settings gave the same fingerprint")
	}
}

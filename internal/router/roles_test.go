package router

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"halley/internal/config"
	"halley/internal/localmodel"
)

func wantChain(t *testing.T, r *Router, role, want string) {
	t.Helper()
	chain, err := r.Chain(t.Context(), role, "")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, model := range chain {
		names = append(names, model.Name())
	}
	wantEqual(t, role, strings.Join(names, " "), want)
}

func TestAnyOneKeyFillsEveryRoleWithPricedModels(t *testing.T) {
	for _, vendor := range []string{"anthropic", "openai", "gemini", "xai", "openrouter", "deepseek", "mistral", "groq"} {
		variable := strings.ToUpper(vendor) + "_API_KEY"
		r, local := newRouter(t, "", variable+"=key")
		for _, role := range config.RoleNames() {
			chain, err := r.Chain(t.Context(), role, "")
			if err != nil || len(chain) != 2 || chain[0] == chain[1] {
				t.Fatalf("%s, %s: got %v and error %v, want two models", vendor, role, chain, err)
			}
			for _, model := range chain {
				if model.Provider != vendor || model.Prices.Estimated || model.Prices.Output == 0 || model.Small {
					t.Errorf("%s, %s: got %+v", vendor, role, model)
				}
			}
		}
		wantEqual(t, "probes", local.probes, 0)
		wantEqual(t, variable+" is a key", slices.Contains(KeyVariables(r.cfg), variable), true)
	}
}

func TestSeveralKeysBackEachOtherUp(t *testing.T) {
	r, _ := newRouter(t, "", "OPENAI_API_KEY=k", "ANTHROPIC_API_KEY=k", "GROQ_API_KEY= \n")
	wantChain(t, r, "orchestrator", "anthropic/claude-sonnet-5-5 openai/gpt-6.1-sol anthropic/claude-sonnet-4-6 openai/gpt-6-sol")
	wantChain(t, r, "codex_coding", "openai/gpt-6.1-sol anthropic/claude-sonnet-5-5 openai/gpt-6-sol anthropic/claude-sonnet-4-6")
	wantChain(t, r, "fast", "anthropic/claude-haiku-4-5-20251001 openai/gpt-6-luna anthropic/claude-sonnet-5-5 openai/gpt-6.1-sol")
}

func TestRolesThatLookAtPicturesPreferAModelThatSees(t *testing.T) {
	r, _ := newRouter(t, "", "DEEPSEEK_API_KEY=k")
	wantChain(t, r, "coding", "deepseek/deepseek-v4-pro deepseek/deepseek-v4-flash")
	wantChain(t, r, "browser", "deepseek/deepseek-v4-flash deepseek/deepseek-v4-pro")
}

func TestRolesInTheSettingsComeBeforeKeys(t *testing.T) {
	r, local := newRouter(t, twoLabs+`[roles]
default = "a/one"
coding = ["openai/gpt-5", "b/two", "ollama/org/coder:7b", "b/two"]`, "ANTHROPIC_API_KEY=k")
	wantChain(t, r, "research", "a/one")
	wantChain(t, r, "coding", "b/two ollama/org/coder:7b")
	wantChain(t, r, "website_building", "b/two ollama/org/coder:7b")
	listing, err := r.Models(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "warnings", strings.Join(listing.Warnings, "|"), "openai/gpt-5 cannot be used: OPENAI_API_KEY is not set. Set it to your openai key.")
	wantEqual(t, "roles", len(listing.Roles), len(config.RoleNames()))
	wantEqual(t, "first model", listing.Models[0].Name(), "a/one")
	wantEqual(t, "the key's models are listed", slices.Contains(listing.Models, pinned(t, r, "anthropic/claude-opus-4-8")), true)
	wantEqual(t, "probes", local.probes, 0)
}

func TestWithoutADefaultTheOtherRolesTakeWhatIsNamed(t *testing.T) {
	r, local := newRouter(t, twoLabs+"[roles]\norchestrator = 'b/two'")
	wantChain(t, r, "research", "b/two a/one")
	wantEqual(t, "probes", local.probes, 0)
	r, _ = newRouter(t, twoLabs)
	wantChain(t, r, "orchestrator", "a/one b/two")
}

func TestWithNoKeyARunningServerComesBeforeTheOwnModel(t *testing.T) {
	r, _ := newRouter(t, "")
	_, err := r.Chain(t.Context(), "orchestrator", "")
	_ = wantError[*NoModelError](t, err, "ANTHROPIC_API_KEY", "GROQ_API_KEY", "halley setup model")

	r, local := newRouter(t, "")
	local.own, local.servers = localServer("local", "tiny"), []localmodel.Server{localServer("ollama")}
	wantChain(t, r, "orchestrator", "local/tiny")

	r, local = newRouter(t, "")
	local.own, local.servers = localServer("local", "tiny"), []localmodel.Server{localServer("lmstudio", "best", "other")}
	wantChain(t, r, "orchestrator", "lmstudio/best")
	wantEqual(t, "starts", local.starts, 0)
}

func TestAWindowThatTheUserHasRaisedIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, local := newRouter(t, "")
		local.servers = []localmodel.Server{localServer("lmstudio", "best", "other")}
		wantEqual(t, "window", pinned(t, r, "lmstudio/other").Context, 16384)
		if _, err := r.Models(t.Context()); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, "probes", local.probes, 1)
		time.Sleep(probeLife)
		local.servers[0].Models[1].Context = 65536
		wantEqual(t, "raised window", pinned(t, r, "lmstudio/other").Context, 65536)
	})
}

func TestBadChoicesAreSettingsErrors(t *testing.T) {
	for name, c := range map[string]struct{ settings, pin, phrase string }{
		"no provider":       {pin: "gpt-5", phrase: "Write provider/model"},
		"misspelt provider": {pin: "antropic/claude", phrase: `Did you mean "anthropic"?`},
		"no key":            {pin: "openai/gpt-5", phrase: "OPENAI_API_KEY is not set"},
		"not downloaded":    {pin: "local/tiny", phrase: "halley setup model"},
		"role without key":  {settings: "[roles]\n\ndefault = 'xai/grok-4.5'", phrase: "line 3: xai/grok-4.5 cannot be used: XAI_API_KEY is not set"},
		"no model named":    {settings: "[providers.lab]\napi = 'gemini'\nbase_url = 'http://lab.invalid'", phrase: `default = "lab/MODEL"`},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRouter(t, c.settings)
			_, err := r.Chain(t.Context(), "orchestrator", c.pin)
			_ = wantError[*config.Error](t, err, c.phrase)
		})
	}
}

func TestLimitsFromTheCatalogueAndTheSettings(t *testing.T) {
	r, _ := newRouter(t, twoLabs+`
[models."a/tight"]
context = 8192
[models."a/tight-but-able"]
context = 8192
small = false
[models."openai/gpt-6-sol"]
context = 1000000
max_output = 100000`, "OPENAI_API_KEY=k")
	type limits struct {
		context, output int
		small           bool
	}
	for name, want := range map[string]limits{
		"a/unlisted": {32768, 8192, false}, "a/tight": {8192, 2048, true}, "a/tight-but-able": {8192, 2048, false},
		"openai/gpt-6.1-sol": {200_000, 32_000, false}, "openai/gpt-6-sol": {1_000_000, 100_000, false}, "openai/next": {128_000, 16_384, false},
	} {
		model := pinned(t, r, name)
		wantEqual(t, name, limits{model.Context, model.MaxOutput, model.Small}, want)
	}
}

package router

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/config"
	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// Each preset's own model is asked over a real socket, in its own format.
func TestCachedTokensArePricedOnceByEachVendorsConvention(t *testing.T) {
	for _, preset := range (&config.Config{}).AllProviders() {
		t.Run(preset.Name, func(t *testing.T) {
			reply := standin.Reply{Text: "ok", Usage: &standin.Usage{Input: 10_000, CacheRead: 90_000, Output: 1000}}
			server := standin.Start(t, preset.API, standin.Options{Dialect: preset.Name, Key: "the-right-key"}, standin.Steps(reply))
			name := preset.Name + "/any"
			if ids, ok := lineupOf(preset.Name); ok {
				name = preset.Name + "/" + ids.main
			}
			settings := fmt.Sprintf("[providers.%s]\nbase_url = %q\n[models.%q]\ninput_price = 3\ncache_read_price = 0.3\noutput_price = 15",
				preset.Name, server.URL, name)
			r, _ := newRouter(t, settings, preset.APIKeyEnv+"=the-right-key\n")
			outcome := wantReply(t, r, asking(t, r, "hi", name), "ok")
			wantUSD(t, "cost", outcome.CostUSD, 0.03+0.027+0.015)
			wantEqual(t, "estimated", outcome.Estimated, false)

			r, _ = newRouter(t, settings, preset.APIKeyEnv+"=the-wrong-key")
			_, err := r.Complete(t.Context(), asking(t, r, "hi", name))
			wantEqual(t, "lasting", wantError[*ExhaustedError](t, err, "Set "+preset.APIKeyEnv+" to a valid key").Lasting, true)
			wantEqual(t, "key shown", strings.Contains(err.Error(), "the-wrong-key"), false)
		})
	}
}

func TestCacheWritesHaveTheirOwnPrice(t *testing.T) {
	reply := standin.Reply{Text: "ok", Usage: &standin.Usage{Input: 1000, CacheRead: 90_000, CacheWrite: 9000, Output: 1000}}
	server := standin.Start(t, llm.Anthropic, standin.Options{Key: "key"}, standin.Steps(reply))
	r, _ := newRouter(t, fmt.Sprintf("[providers.anthropic]\nbase_url = %q", server.URL), "ANTHROPIC_API_KEY=key")
	outcome := wantReply(t, r, asking(t, r, "hi", "anthropic/claude-sonnet-4-6"), "ok")
	wantUSD(t, "cost", outcome.CostUSD, 0.003+0.027+0.03375+0.015)
}

func sayOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, delta("ok")+ending(used(9)))
}

func TestRequestsGoThroughTheProxyOfTheSettingsOrTheEnvironment(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wantEqual(t, "proxied URL", r.RequestURI, "http://lab.invalid/v1/chat/completions")
		sayOK(w, r)
	}))
	defer proxy.Close()
	const lab = "[providers.lab]\napi = 'openai-chat'\nbase_url = 'http://lab.invalid/v1'\n"
	r, _ := newRouter(t, lab+fmt.Sprintf("[network]\nproxy = %q", proxy.URL))
	wantReply(t, r, asking(t, r, "hi", "lab/any"), "ok")
	r, _ = newRouter(t, lab, "http_proxy="+proxy.URL)
	wantReply(t, r, asking(t, r, "hi", "lab/any"), "ok")
}

func TestAPrivateAuthorityIsTrustedOnlyIfNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(sayOK))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	lab := fmt.Sprintf("[providers.lab]\napi = 'openai-chat'\nbase_url = %q\n", server.URL)
	r, _ := newRouter(t, lab)
	_, err := r.Complete(t.Context(), asking(t, r, "hi", "lab/any"))
	_ = wantError[*ExhaustedError](t, err, "certificate", "ca_file")
	r, _ = newRouter(t, lab+fmt.Sprintf("[network]\nca_file = %q", authority))
	wantReply(t, r, asking(t, r, "hi", "lab/any"), "ok")
}

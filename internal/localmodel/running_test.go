package localmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"halley/internal/config"
)

// answering serves fixed answers by path, and by model for /api/show.
func answering(t *testing.T, answers map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var question struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&question)
		answer, ok := answers[strings.TrimSpace(r.URL.Path+" "+question.Model)]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func looking(servers string) *Manager {
	return New(&config.Config{Getenv: func(name string) string {
		return map[string]string{"HALLEY_LOCAL_SERVERS": servers}[name]
	}})
}

func describeAll(servers []Server) (lines []string) {
	for _, server := range servers {
		for _, model := range server.Models {
			lines = append(lines, fmt.Sprintf("%s %d small=%t vision=%t", model.Name(), model.Context, model.Small, model.Vision))
		}
	}
	return lines
}

const llamaList = `{"data":[{"id":"m.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":131072,"n_params":32000000000}}]}`

func TestEachKindOfServerGivesItsRealWindow(t *testing.T) {
	for name, test := range map[string]struct {
		answers map[string]string
		want    []string
	}{
		"Ollama": {map[string]string{
			"/v1/models": `{"data":[{"id":"a","owned_by":"library"}]}`,
			"/api/tags": `{"models":[{"name":"plain","details":{"parameter_size":"8.2B"}},{"name":"tuned","details":{"parameter_size":"30.5B"}},
				{"name":"embedder"},{"name":"far:cloud","remote_host":"https://ollama.com:443"},{"name":"warm","details":{"parameter_size":"751.63M"}}]}`,
			"/api/ps":             `{"models":[{"name":"warm","context_length":65536}]}`,
			"/api/show plain":     `{"capabilities":["completion","tools"],"model_info":{"qwen3.context_length":262144}}`,
			"/api/show tuned":     `{"capabilities":["tools","vision"],"parameters":"stop    \"x\"\nnum_ctx      40000"}`,
			"/api/show embedder":  `{"capabilities":["embedding"]}`,
			"/api/show far:cloud": `{"capabilities":["tools"]}`,
			"/api/show warm":      `{"capabilities":["tools"]}`,
		}, []string{"ollama/warm 65536 small=true vision=false", "ollama/tuned 40000 small=false vision=true", "ollama/plain 4096 small=true vision=false"}},
		"llama-server": {map[string]string{
			"/v1/models": llamaList,
			"/props":     `{"default_generation_settings":{"n_ctx":32768},"modalities":{"vision":true}}`,
		}, []string{"llamacpp/m.gguf 32768 small=false vision=true"}},
		"llama-server whose template has no calls": {map[string]string{
			"/v1/models": llamaList,
			"/props":     `{"default_generation_settings":{"n_ctx":32768},"chat_template_caps":{"supports_tool_calls":false}}`,
		}, nil},
		"llama-server that wants a key": {map[string]string{"/v1/models": llamaList}, nil},
		"LM Studio": {map[string]string{
			"/v1/models": `{"data":[{"id":"a","owned_by":"organization_owner"}]}`,
			"/api/tags":  `{"error":"Unexpected endpoint or method."}`,
			"/api/v0/models": `{"data":[{"id":"cold-70b","state":"not-loaded","max_context_length":131072,"capabilities":["tool_use"]},{"id":"e","type":"embeddings"},
				{"id":"qwen/q-27b","type":"vlm","state":"loaded","max_context_length":262144,"loaded_context_length":50000,"capabilities":["tool_use"]}]}`,
		}, []string{"lmstudio/qwen/q-27b 50000 small=false vision=true", "lmstudio/cold-70b 4096 small=true vision=false"}},
		"vLLM": {map[string]string{
			"/v1/models": `{"data":[{"id":"Qwen/Qwen3-30B-A3B","owned_by":"vllm","max_model_len":40960}]}`,
		}, []string{"vllm/Qwen/Qwen3-30B-A3B 40960 small=false vision=false"}},
		"a web site": {map[string]string{"/v1/models": "<html>"}, nil},
		// It may well lead to a paid service, or off this machine.
		"an unknown gateway": {map[string]string{"/v1/models": `{"data":[{"id":"gpt","owned_by":"openai"}]}`}, nil},
	} {
		got := describeAll(looking(answering(t, test.answers)).Running(t.Context()))
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestListOfServersAsUsersWriteIt(t *testing.T) {
	answers := map[string]string{"/v1/models": `{"data":[{"id":"m","owned_by":"vllm","max_model_len":8192}]}`}
	first, second := answering(t, answers), answering(t, answers)
	manager := looking(first + "/v1/, " + second + "," + first + ",")
	servers := manager.Running(t.Context())
	want := []string{"vllm/m 8192 small=true vision=false", "vllm-2/m 8192 small=true vision=false"}
	if diff := cmp.Diff(want, describeAll(servers)); diff != "" || servers[0].BaseURL != first+"/v1" || manager.CheckSettings() != nil {
		t.Errorf("got %+v\n%s", servers, diff)
	}
	if origins, err := looking("OFF").origins(); origins != nil || err != nil {
		t.Errorf("off gave %v, %v", origins, err)
	}
	if _, ok := errors.AsType[*config.Error](looking("localhost:1").CheckSettings()); !ok {
		t.Error("an address without http:// was taken")
	}
}

package localmodel

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"halley/internal/config"
	"halley/internal/llm"
)

const (
	// usualServers are the ports of Ollama, llama-server, LM Studio and vLLM.
	usualServers = "http://127.0.0.1:11434,http://127.0.0.1:8080,http://127.0.0.1:1234,http://127.0.0.1:8000"
	// assumedWindow is what Ollama gives a model on most machines, and so is
	// safe for a model whose window cannot be known until it is loaded.
	assumedWindow = 4096
	// A model below either of these gets the short prompt and the few tools.
	fullWindow     = 32768
	fullParameters = 14e9
)

// served is a model as its server reports it.
type served struct {
	id     string
	window int
	// parameters is 0 if the server does not say.
	parameters float64
	loaded     bool
	vision     bool
	reasoning  bool
}

// Running returns the servers on this machine that have a model that can call
// tools. Whatever else listens on their ports is passed over.
func (m *Manager) Running(ctx context.Context) []Server {
	origins, _ := m.origins()
	found := make([]Server, len(origins))
	var probes sync.WaitGroup
	for i, origin := range origins {
		probes.Go(func() { found[i] = identify(ctx, newProbe(origin)) })
	}
	probes.Wait()
	found = slices.DeleteFunc(found, func(s Server) bool { return len(s.Models) == 0 })

	seen := map[string]int{}
	for i := range found {
		server := &found[i]
		if seen[server.Provider]++; seen[server.Provider] > 1 {
			server.Provider += "-" + strconv.Itoa(seen[server.Provider])
		}
		for j := range server.Models {
			server.Models[j].Provider = server.Provider
		}
	}
	return found
}

// CheckSettings returns a *config.Error if a variable of this package is wrong.
func (m *Manager) CheckSettings() error {
	_, badModel := m.wanted()
	_, badServer := m.origins()
	return cmp.Or(badModel, badServer)
}

// origins returns the good addresses even if there is also a bad one.
func (m *Manager) origins() (origins []string, err error) {
	list := cmp.Or(m.cfg.Env("HALLEY_LOCAL_SERVERS"), usualServers)
	if strings.EqualFold(list, "off") {
		return nil, nil
	}
	for _, entry := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		origin := strings.TrimSuffix(strings.TrimRight(entry, "/"), "/v1")
		if !isHTTP(origin) {
			err = &config.Error{Message: fmt.Sprintf(`HALLEY_LOCAL_SERVERS holds %q. It takes "off", or URLs such as http://127.0.0.1:8080 with commas between them.`, entry)}
		} else if !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins, err
}

func isHTTP(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// identify tells the kind of a server by its answers, not by its port.
func identify(ctx context.Context, server probe) Server {
	var list modelList
	if server.get(ctx, "/v1/models", &list) != nil || len(list.Data) == 0 {
		return Server{}
	}
	found := Server{BaseURL: server.origin + "/v1"}
	var models []served
	var ok bool
	if owner := list.Data[0].OwnedBy; owner == "llamacpp" {
		found.Provider, found.Dialect, models = "llamacpp", "llamacpp", llamaServerModels(ctx, server, list)
	} else if owner == "vllm" {
		found.Provider, found.Dialect, models = "vllm", "vllm", vllmModels(list)
	} else if models, ok = ollamaModels(ctx, server); ok {
		found.Provider, found.Dialect = "ollama", "ollama"
	} else {
		found.Provider, models = "lmstudio", lmStudioModels(ctx, server)
	}
	found.Models = rank(models)
	return found
}

// rank puts first a model that is loaded, which the user has chosen and which
// is known to fit, and then the largest.
func rank(models []served) []llm.Model {
	for i := range models {
		models[i].parameters = cmp.Or(models[i].parameters, parametersIn(models[i].id))
	}
	slices.SortStableFunc(models, func(a, b served) int {
		switch {
		case a.loaded == b.loaded:
			return cmp.Compare(b.parameters, a.parameters)
		case a.loaded:
			return -1
		}
		return 1
	})
	var ranked []llm.Model
	for _, model := range models {
		window := model.window
		if window <= 0 {
			window = assumedWindow
		}
		ranked = append(ranked, llm.Model{
			ID: model.id, Context: window, MaxOutput: outputLimit(window), Vision: model.vision, Reasoning: model.reasoning, Local: true,
			Small: window < fullWindow || (model.parameters > 0 && model.parameters < fullParameters),
		})
	}
	return ranked
}

// parametersIn reads a size such as "8.2B" or the "-135m" in a name, or gives 0.
func parametersIn(text string) float64 {
	match := regexp.MustCompile(`(?:^|[-_:/ ])(\d+(?:\.\d+)?)([mbt])(?:$|[-_:/. ])`).FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64)
	return number * map[string]float64{"m": 1e6, "b": 1e9, "t": 1e12}[match[2]]
}

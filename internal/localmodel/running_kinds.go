package localmodel

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// modelList is /v1/models, with the fields that llama-server and vLLM add.
type modelList struct {
	Data []struct {
		ID          string `json:"id"`
		OwnedBy     string `json:"owned_by"`
		MaxModelLen int    `json:"max_model_len"`
		Meta        struct {
			Parameters float64 `json:"n_params"`
		} `json:"meta"`
	} `json:"data"`
}

func vllmModels(list modelList) (models []served) {
	for _, entry := range list.Data {
		models = append(models, served{id: entry.ID, window: entry.MaxModelLen, loaded: true})
	}
	return models
}

// llamaServerModels takes the window of one slot from /props; the list has the
// one that the model was trained with. A server that wants a key shows its list
// but not /props, and so is passed over.
func llamaServerModels(ctx context.Context, server probe, list modelList) (models []served) {
	var props struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities struct {
			Vision bool `json:"vision"`
		} `json:"modalities"`
		Template struct {
			Calls *bool `json:"supports_tool_calls"`
		} `json:"chat_template_caps"`
	}
	if server.get(ctx, "/props", &props) != nil || (props.Template.Calls != nil && !*props.Template.Calls) {
		return nil
	}
	for _, entry := range list.Data {
		models = append(models, served{
			id: entry.ID, window: props.Settings.Window, parameters: entry.Meta.Parameters, loaded: true, vision: props.Modalities.Vision,
		})
	}
	return models
}

type ollamaEntry struct {
	Name          string `json:"name"`
	RemoteHost    string `json:"remote_host"`
	ContextLength int    `json:"context_length"`
	Details       struct {
		ParameterSize string `json:"parameter_size"`
	} `json:"details"`
}

// ollamaModels reports false if the server is not Ollama.
func ollamaModels(ctx context.Context, server probe) ([]served, bool) {
	var installed, loaded struct {
		Models []ollamaEntry `json:"models"`
	}
	if server.get(ctx, "/api/tags", &installed) != nil || installed.Models == nil {
		return nil, false
	}
	// Without this list every window is taken as the least, which is safe.
	_ = server.get(ctx, "/api/ps", &loaded)

	models := make([]served, len(installed.Models))
	var shows errgroup.Group
	shows.SetLimit(8)
	for i, entry := range installed.Models {
		// A cloud model would send the task off this machine.
		if entry.RemoteHost == "" {
			shows.Go(func() error {
				models[i] = ollamaModel(ctx, server, entry, loaded.Models)
				return nil
			})
		}
	}
	_ = shows.Wait()
	return slices.DeleteFunc(models, func(model served) bool { return model.id == "" }), true
}

// ollamaModel returns the zero value for a model that cannot call tools.
func ollamaModel(ctx context.Context, server probe, entry ollamaEntry, loaded []ollamaEntry) served {
	var shown struct {
		Capabilities []string `json:"capabilities"`
		Parameters   string   `json:"parameters"`
	}
	if server.post(ctx, "/api/show", map[string]string{"model": entry.Name}, &shown) != nil || !slices.Contains(shown.Capabilities, "tools") {
		return served{}
	}
	model := served{
		id: entry.Name, parameters: parametersIn(entry.Details.ParameterSize),
		vision: slices.Contains(shown.Capabilities, "vision"), reasoning: slices.Contains(shown.Capabilities, "thinking"),
	}
	for line := range strings.Lines(shown.Parameters) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "num_ctx" {
			model.window, _ = strconv.Atoi(words[1])
		}
	}
	if i := slices.IndexFunc(loaded, func(other ollamaEntry) bool { return other.Name == entry.Name }); i >= 0 {
		model.loaded, model.window = true, loaded[i].ContextLength
	}
	return model
}

func lmStudioModels(ctx context.Context, server probe) (models []served) {
	var list struct {
		Data []struct {
			ID           string   `json:"id"`
			Type         string   `json:"type"`
			State        string   `json:"state"`
			Window       int      `json:"loaded_context_length"`
			Capabilities []string `json:"capabilities"`
		} `json:"data"`
	}
	if server.get(ctx, "/api/v0/models", &list) != nil {
		return nil
	}
	for _, entry := range list.Data {
		if slices.Contains(entry.Capabilities, "tool_use") {
			models = append(models, served{id: entry.ID, window: entry.Window, loaded: entry.State == "loaded", vision: entry.Type == "vlm"})
		}
	}
	return models
}

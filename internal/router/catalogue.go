package router

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"sync"

	"halley/internal/llm"
)

const (
	// workingContext caps the catalogue's windows. Past it several vendors
	// charge more than the listed price, which would break the budget.
	workingContext = 200_000
	// workingOutput caps a reply, since its whole price is reserved beforehand.
	workingOutput = 32_000
	// smallContext is the largest window in which the full prompt and tools
	// leave too little room for work.
	smallContext = 8192
)

var (
	//go:embed catalogue.json
	generatedJSON []byte
	//go:embed supplement.json
	supplementJSON []byte
)

var catalogue = sync.OnceValue(func() []llm.Model {
	var models []llm.Model
	for _, text := range [][]byte{generatedJSON, supplementJSON} {
		var file struct{ Models []llm.Model }
		if err := json.Unmarshal(text, &file); err != nil {
			panic("the embedded catalogue is not valid: " + err.Error())
		}
		for _, model := range file.Models {
			model.Context = min(model.Context, workingContext)
			model.MaxOutput = min(model.MaxOutput, workingOutput, model.Context/4)
			model.Small = model.Context <= smallContext
			models = append(models, model)
		}
	}
	return models
})

// catalogued finds a model by its id, or by the alias that leaves out its date.
func catalogued(provider, id string) (llm.Model, bool) {
	models := catalogue()
	i := slices.IndexFunc(models, func(m llm.Model) bool { return m.Provider == provider && m.ID == id })
	if i < 0 {
		date := regexp.MustCompile(`-\d{8}$`)
		i = slices.IndexFunc(models, func(m llm.Model) bool {
			return m.Provider == provider && date.ReplaceAllString(m.ID, "") == id
		})
	}
	if i < 0 {
		return llm.Model{}, false
	}
	model := models[i]
	model.ID = id
	return model, true
}

// describe returns what the catalogue and the settings say of a model. Any id
// is accepted, because the catalogue lags behind the vendors.
func (r *Router) describe(p *provider, id string) llm.Model {
	if p.Preset && !p.Local {
		if model, ok := catalogued(p.Name, id); ok {
			return r.withSettings(model, p.API)
		}
	}
	model := llm.Model{
		Provider: p.Name, ID: id, Context: 32_768, MaxOutput: 8192,
		Vision: p.API != llm.OpenAIChat, Local: p.Local,
	}
	if !p.Local {
		model.Prices = unknownPrices()
		if p.Preset {
			model.Context, model.MaxOutput = 128_000, 16_384
		}
	}
	return r.withSettings(model, p.API)
}

// withSettings applies the model's table under [models].
func (r *Router) withSettings(model llm.Model, api llm.API) llm.Model {
	given := r.cfg.Models[model.Name()]
	if given.Context > 0 {
		model.Context = given.Context
		model.MaxOutput = min(model.MaxOutput, given.Context/4)
		model.Small = model.Small || given.Context <= smallContext
	}
	model.MaxOutput = min(cmp.Or(given.MaxOutput, model.MaxOutput), model.Context)
	override(&model.Vision, given.Vision)
	override(&model.Reasoning, given.Reasoning)
	override(&model.Small, given.Small)
	model.Prices = withGivenPrices(model.Prices, given, api)
	return model
}

func override[T any](value, given *T) {
	if given != nil {
		*value = *given
	}
}

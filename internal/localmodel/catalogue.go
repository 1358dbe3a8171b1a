package localmodel

import (
	"fmt"

	"halley/internal/config"
	"halley/internal/llm"
)

const (
	gigabyte = 1_000_000_000
	// smallOutput ends a small model's loop of words within minutes on a CPU.
	smallOutput = 1024
)

// choice is an open-weights model that Halley can download and run.
type choice struct {
	id      string
	context int
	small   bool
	// temperature is low for the smallest models, whose unlikely tokens are
	// mostly mistakes.
	temperature string
	// template replaces a chat template that cannot show tool calls.
	template string
	// sources are tried in order.
	sources []source
}

// source is one place on the model hub to get a choice from.
type source struct {
	repository string
	revision   string
	files      []remoteFile
	// memory is the least that a machine must have. Each figure is a little
	// below a size that is sold, since a system reports less than it has.
	memory uint64
	// preTokenizer is set if the files are a checkpoint that must be converted.
	// It is llama.cpp's name for the way that the tokenizer splits text.
	preTokenizer string
}

type remoteFile struct {
	name   string
	size   int64
	sha256 string
}

// catalogue is ranked, best first. All are under the Apache 2.0 licence.
func catalogue() []choice {
	return []choice{
		{id: "qwen3.6-35b-a3b", context: 65536, temperature: "0.7", sources: []source{{
			repository: "unsloth/Qwen3.6-35B-A3B-GGUF", revision: "a483e9e6cbd595906af30beda3187c2663a1118c", memory: 46 * gigabyte,
			files: []remoteFile{{"Qwen3.6-35B-A3B-UD-Q4_K_M.gguf", 22134528992, "ac0e2c1189e055faa36eff361580e79c5bd6f8e76bffb4ce547f167d53e31a61"}},
		}}},
		{id: "qwen3.5-9b", context: 32768, small: true, temperature: "0.7", sources: []source{{
			repository: "unsloth/Qwen3.5-9B-GGUF", revision: "3885219b6810b007914f3a7950a8d1b469d598a5", memory: 15 * gigabyte,
			files: []remoteFile{{"Qwen3.5-9B-Q4_K_M.gguf", 5680522464, "03b74727a860a56338e042c4420bb3f04b2fec5734175f4cb9fa853daf52b7e8"}},
		}}},
		{id: "qwen3.5-4b", context: 16384, small: true, temperature: "0.7", sources: []source{{
			repository: "unsloth/Qwen3.5-4B-GGUF", revision: "e87f176479d0855a907a41277aca2f8ee7a09523", memory: 7 * gigabyte,
			files: []remoteFile{{"Qwen3.5-4B-Q4_K_M.gguf", 2740937888, "00fe7986ff5f6b463e62455821146049db6f9313603938a70800d1fb69ef11a4"}},
		}}},
		{id: "smollm3-3b", context: 16384, small: true, temperature: "0.2", template: smolTemplate, sources: []source{{
			repository: "ggml-org/SmolLM3-3B-GGUF", revision: "4965cb60b150737b68a0408c36aeefb65078f894", memory: 5 * gigabyte,
			files: []remoteFile{{"SmolLM3-Q4_K_M.gguf", 1915305312, "8334b850b7bd46238c16b0c550df2138f0889bf433809008cc17a8b05761863e"}},
		}, {
			repository: "HuggingFaceTB/SmolLM3-3B", revision: "fcdab600285a1a9288ed2b08a38e2499bb9cca79", memory: 7 * gigabyte,
			preTokenizer: "llama-bpe",
			files: []remoteFile{
				{"config.json", 1915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"},
				{"tokenizer.json", 17208819, "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005"},
				{"tokenizer_config.json", 50387, "59a64b39f05ee0acf7479bbccf99a44d9e481c1a4a494eb03838ae3c35eb29be"},
				{"model-00001-of-00002.safetensors", 4966315264, "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd"},
				{"model-00002-of-00002.safetensors", 1183919744, "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43"},
			},
		}}},
		{id: "smollm2-1.7b", context: 4096, small: true, temperature: "0.2", template: smolTemplate, sources: []source{{
			repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct", revision: "31b70e2e869a7173562077fd711b654946d38674", memory: 3.5 * gigabyte,
			preTokenizer: "smollm",
			files: []remoteFile{
				{"config.json", 908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"},
				{"tokenizer.json", 2104556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"},
				{"tokenizer_config.json", 3764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"},
				{"model.safetensors", 3422777952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"},
			},
		}}},
	}
}

func (c choice) model() llm.Model {
	model := llm.Model{Provider: Provider, ID: c.id, Context: c.context, MaxOutput: outputLimit(c.context), Local: true, Small: c.small}
	if c.small {
		model.MaxOutput = min(model.MaxOutput, smallOutput)
	}
	return model
}

// outputLimit leaves most of a window to the prompt.
func outputLimit(context int) int { return min(context/4, 16384) }

func (s source) size() (total int64) {
	for _, file := range s.files {
		total += file.size
	}
	return total
}

// wanted returns the whole list, or the one model that HALLEY_LOCAL_MODEL names.
func (m *Manager) wanted() ([]choice, error) {
	name := m.cfg.Env("HALLEY_LOCAL_MODEL")
	if name == "" {
		return m.choices, nil
	}
	var ids []string
	for _, c := range m.choices {
		if name == c.id || name == c.model().Name() {
			return []choice{c}, nil
		}
		ids = append(ids, c.id)
	}
	return nil, &config.Error{Message: fmt.Sprintf("HALLEY_LOCAL_MODEL is %q, which Halley does not know. %s", name, config.Suggest(name, ids))}
}

// candidate is one way to get a model.
type candidate struct {
	choice
	source
}

// candidates returns what is worth downloading on this machine, best first. A
// model that the user named is not held to the machine's memory.
func (m *Manager) candidates() ([]candidate, error) {
	choices, err := m.wanted()
	if err != nil {
		return nil, err
	}
	memory, named := m.memory(), m.cfg.Env("HALLEY_LOCAL_MODEL") != ""
	var fitting []candidate
	for _, c := range choices {
		for _, s := range c.sources {
			if named || s.memory <= memory {
				fitting = append(fitting, candidate{c, s})
			}
		}
	}
	if len(fitting) == 0 {
		return nil, fmt.Errorf("This machine has %s of memory, too little for a local model that can use tools. "+
			"Set a vendor's key, such as ANTHROPIC_API_KEY.", bytesText(int64(memory)))
	}
	return fitting, nil
}

// Command gencatalogue prints the router's catalogue.json from a copy of
// charm.land/catwalk, whose data it reads and whose code it does not import.
//
//	go run ./internal/router/gencatalogue CATWALK_FOLDER VERSION > internal/router/catalogue.json
package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"

	"halley/internal/llm"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: gencatalogue CATWALK_FOLDER VERSION")
		os.Exit(2)
	}
	text, err := generate(os.DirFS(os.Args[1]), os.Args[2])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(text)
}

// generate writes one model a line, so that an update makes a readable diff.
func generate(catwalk fs.FS, version string) (string, error) {
	var lines []string
	// catwalk has no Mistral, and only retired models for Groq: see supplement.json.
	for _, provider := range []string{"anthropic", "openai", "gemini", "xai", "openrouter", "deepseek"} {
		text, err := fs.ReadFile(catwalk, "internal/providers/configs/"+provider+".json")
		if err != nil {
			return "", err
		}
		var file struct{ Models []entry }
		if err := json.Unmarshal(text, &file); err != nil {
			return "", fmt.Errorf("%s.json: %w", provider, err)
		}
		for _, entry := range file.Models {
			if !entry.complete() {
				continue
			}
			line, err := json.Marshal(entry.model(provider))
			if err != nil {
				return "", err
			}
			lines = append(lines, string(line))
		}
	}
	credit := "Generated from the data of charm.land/catwalk " + version + ", MIT License, Copyright (c) 2025 Charmbracelet, Inc."
	return fmt.Sprintf("{\"credit\": %q,\n\"models\": [\n%s\n]}\n", credit, strings.Join(lines, ",\n")), nil
}

type entry struct {
	ID          string  `json:"id"`
	Input       float64 `json:"cost_per_1m_in"`
	Output      float64 `json:"cost_per_1m_out"`
	InCached    float64 `json:"cost_per_1m_in_cached"`
	OutCached   float64 `json:"cost_per_1m_out_cached"`
	Context     int     `json:"context_window"`
	MaxOutput   int     `json:"default_max_tokens"`
	Reasoning   bool    `json:"can_reason"`
	Attachments bool    `json:"supports_attachments"`
}

// complete is false for a price of 0, which may mean unknown, unless the id
// itself says that the model is free.
func (e entry) complete() bool {
	priced := e.Input > 0 && e.Output > 0 || strings.HasSuffix(e.ID, ":free")
	return priced && e.Context > 0 && e.MaxOutput > 0
}

// model reads the two cache prices by their size. "in_cached" is meant for
// writes and "out_cached" for reads, but some entries have them the other way.
func (e entry) model(provider string) llm.Model {
	read := e.Input
	for _, price := range []float64{e.InCached, e.OutCached} {
		if price > 0 && price < e.Input {
			read = price
		}
	}
	return llm.Model{
		Provider: provider, ID: e.ID, Context: e.Context, MaxOutput: e.MaxOutput,
		Vision: e.Attachments, Reasoning: e.Reasoning,
		Prices: llm.Prices{
			Input: round(e.Input), Output: round(e.Output),
			CacheRead: round(read), CacheWrite: round(max(e.Input, e.InCached)),
		},
	}
}

func round(price float64) float64 { return math.Round(price*1e6) / 1e6 }

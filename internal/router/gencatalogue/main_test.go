package main

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"halley/internal/llm"
)

func TestCachePricesAreReadByTheirSize(t *testing.T) {
	for _, c := range []struct{ inCached, outCached, read, write float64 }{
		{2.5, 0.2, 0.2, 2.5},
		{0, 0.2, 0.2, 2},
		{0.2, 0, 0.2, 2},
		{0.2, 10, 0.2, 2},
		{0.1, 0.2, 0.2, 2},
		{0, 0, 2, 2},
	} {
		got := entry{Input: 2, Output: 10, InCached: c.inCached, OutCached: c.outCached}.model("any").Prices
		if want := (llm.Prices{Input: 2, Output: 10, CacheRead: c.read, CacheWrite: c.write}); got != want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAModelWithoutAPriceIsLeftOut(t *testing.T) {
	catwalk := fstest.MapFS{"internal/providers/configs/openrouter.json": {Data: []byte(`{"models": [
		{"id": "unpriced", "context_window": 9000, "default_max_tokens": 900},
		{"id": "gift:free", "context_window": 9000, "default_max_tokens": 900}]}`)}}
	for _, provider := range []string{"anthropic", "openai", "gemini", "xai", "deepseek"} {
		catwalk["internal/providers/configs/"+provider+".json"] = &fstest.MapFile{Data: []byte("{}")}
	}
	text, err := generate(catwalk, "v1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Credit string
		Models []llm.Model
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	if len(file.Models) != 1 || file.Models[0].Name() != "openrouter/gift:free" || !strings.Contains(file.Credit, "catwalk v1.2.3") {
		t.Errorf("got %s", text)
	}
}

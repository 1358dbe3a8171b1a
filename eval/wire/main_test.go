package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScoreCountsMissesAndFails(t *testing.T) {
	folder := t.TempDir()
	if err := score(folder, &strings.Builder{}); err == nil {
		t.Error("a folder without recordings passed")
	}
	const chat = "https://models.invalid/v1/chat/completions"
	recording, err := json.Marshal(map[string][]exchange{"exchanges": {
		{URL: chat, Status: 200, Body: `{"choices":[{"message":{"content":"Hi."},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`},
		{URL: chat, Status: 200, Body: `data: {"choices":[{"delta":{"content":"Hal"}}]}`},
		{URL: "https://models.invalid/v1/embeddings", Status: 200, Body: "{}"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(folder, "host"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, "host", "a.json"), recording, 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err = score(folder, &out)
	if err == nil || !strings.Contains(out.String(), "MISS host/a.json #2") || !strings.Contains(out.String(), "1 of 2 exchanges read right; 1 of other APIs") {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing/iotest"
)

// exchange is one recorded request and its response.
type exchange struct {
	URL         string `json:"url"`
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Body        string `json:"response_body"`

	group, name string
}

func load(folder string) ([]exchange, error) {
	if _, err := os.Stat(filepath.Join(folder, "wire")); err == nil {
		folder = filepath.Join(folder, "wire")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*", "*.json"))
	if err != nil {
		return nil, err
	}
	var exchanges []exchange
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var recording struct{ Exchanges []exchange }
		if err := json.Unmarshal(text, &recording); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for i, e := range recording.Exchanges {
			e.group = filepath.Base(filepath.Dir(path))
			e.name = fmt.Sprintf("%s/%s #%d", e.group, filepath.Base(path), i+1)
			exchanges = append(exchanges, e)
		}
	}
	return exchanges, nil
}

// RoundTrip answers any request with the recording, a byte at a time, and
// without a network.
func (e exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{
		Request:    request,
		StatusCode: e.Status,
		Header:     http.Header{"Content-Type": {e.ContentType}},
		Body:       io.NopCloser(iotest.OneByteReader(strings.NewReader(e.Body))),
	}, nil
}

func (e exchange) streamed() bool { return !json.Valid([]byte(e.Body)) }

// payloads returns a stream's data lines, or else the whole body.
func (e exchange) payloads() [][]byte {
	if !e.streamed() {
		return [][]byte{[]byte(e.Body)}
	}
	var payloads [][]byte
	for line := range strings.Lines(e.Body) {
		if data, found := strings.CutPrefix(line, "data:"); found && strings.TrimSpace(data) != "[DONE]" {
			payloads = append(payloads, []byte(data))
		}
	}
	return payloads
}

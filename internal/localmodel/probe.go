package localmodel

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	probeLimit     = 2 * time.Second
	maxProbeAnswer = 8 << 20
)

// probe asks a model server about itself.
type probe struct {
	origin string
	client *http.Client
}

// newProbe uses no proxy and follows no redirect: the server is the user's own.
func newProbe(origin string) probe {
	return probe{origin: origin, client: &http.Client{
		Timeout:       probeLimit,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (p probe) get(ctx context.Context, path string, answer any) error {
	return p.ask(ctx, http.MethodGet, path, nil, answer)
}

func (p probe) post(ctx context.Context, path string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	return p.ask(ctx, http.MethodPost, path, body, answer)
}

func (p probe) ask(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, p.origin+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", path, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxProbeAnswer)).Decode(answer)
}

package rig

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
)

// Refusal is an answer of the API that is no success. Any other error of Call
// or Follow means that the server is gone, and may have done the work.
type Refusal struct {
	Status int
	Body   string
}

func (r *Refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.Status, r.Body) }

func (r *Rig) send(ctx context.Context, method, path string, body any) (*http.Response, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://halley/api/v1"+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	transport := http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(r.Home, "run", "server.sock"))
		},
	}
	response, err := transport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return nil, &Refusal{response.StatusCode, string(text)}
}

// Call uses a route below /api/v1 over the home's socket, and starts no server.
// Either of body and reply may be nil.
func (r *Rig) Call(ctx context.Context, method, path string, body, reply any) error {
	response, err := r.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// Follow gives take the JSON of each stored event of a task, until it returns
// false or the server ends the stream in good order.
func (r *Rig) Follow(ctx context.Context, task, query string, take func(event string) bool) error {
	response, err := r.send(ctx, http.MethodGet, "/tasks/"+task+"/events?"+query, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var name string
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case line == "\n":
			name = ""
		case field == "event":
			name = value
		case field != "data":
		case name == "problem":
			return &Refusal{response.StatusCode, value}
		case name == "end", name == "" && !take(value):
			return nil
		}
	}
}

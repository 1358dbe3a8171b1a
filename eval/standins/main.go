// Command standins replays recorded requests at the stand-in model servers, and
// checks that they accept what the vendor accepted and refuse what it refused.
//
//	go run ./eval/standins DATA
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

type exchange struct {
	URL          string `json:"url"`
	RequestBody  string `json:"request_body"`
	Status       int    `json:"status"`
	ResponseBody string `json:"response_body"`
}

type score struct{ agreed, total int }

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: standins DATA")
		os.Exit(2)
	}
	if err := run(filepath.Join(os.Args[1], "wire")); err != nil {
		fmt.Fprintln(os.Stderr, "standins:", err)
		os.Exit(1)
	}
}

func run(folder string) error {
	files, err := filepath.Glob(filepath.Join(folder, "*", "*.json"))
	if err != nil {
		return err
	}
	scores := map[int]*score{http.StatusOK: {}, http.StatusBadRequest: {}}
	for _, file := range files {
		if err := replayFile(file, scores); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	accepted, refused := scores[http.StatusOK], scores[http.StatusBadRequest]
	if accepted.total == 0 {
		return fmt.Errorf("%s holds no recordings", folder)
	}
	fmt.Printf("stand-ins accept %d of %d requests that the vendor accepted\n", accepted.agreed, accepted.total)
	fmt.Printf("stand-ins refuse %d of %d requests that the vendor found invalid\n", refused.agreed, refused.total)
	if accepted.agreed < accepted.total || refused.agreed < refused.total {
		return errors.New("the stand-ins differ from the vendors")
	}
	return nil
}

func replayFile(file string, scores map[int]*score) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var recording struct{ Exchanges []exchange }
	if err := json.Unmarshal(text, &recording); err != nil {
		return err
	}
	dialect := filepath.Base(filepath.Dir(file))
	if strings.HasPrefix(dialect, "openai-") {
		dialect = "openai"
	}
	for i, recorded := range recording.Exchanges {
		api, path := route(recorded.URL)
		// A rate limit, or a call that the model got wrong, is no verdict on the request.
		score := scores[recorded.Status]
		if api == "" || score == nil || dialect == "image-generation" || strings.Contains(recorded.ResponseBody, "tool_use_failed") && recorded.Status != http.StatusOK {
			continue
		}
		status, body, err := replay(api, dialect, path, recorded.RequestBody)
		if err != nil {
			return err
		}
		if score.total++; status == recorded.Status {
			score.agreed++
		} else {
			fmt.Printf("%s, exchange %d: the vendor said %d, the stand-in %d: %.300s\n", file, i+1, recorded.Status, status, body)
		}
	}
	return nil
}

// route finds the format of a recorded URL, and its path below a stand-in's.
func route(recorded string) (llm.API, string) {
	address, err := url.Parse(recorded)
	switch {
	case err != nil:
	case strings.HasSuffix(address.Path, "/messages"):
		return llm.Anthropic, "/v1/messages"
	case strings.HasSuffix(address.Path, "/chat/completions"):
		return llm.OpenAIChat, "/chat/completions"
	case strings.HasSuffix(address.Path, "/responses"):
		return llm.OpenAIResponses, "/responses"
	case strings.HasSuffix(address.Path, "enerateContent"):
		return llm.Gemini, address.RequestURI()
	}
	return "", ""
}

func replay(api llm.API, dialect, path, body string) (int, []byte, error) {
	server := standin.New(api, standin.Options{Dialect: dialect, TrustSignatures: true}, standin.Steps(standin.Say("Accepted.")))
	defer server.Close()
	request, err := http.NewRequest(http.MethodPost, server.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	// The recordings keep no headers.
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := server.Endpoint().HTTP.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

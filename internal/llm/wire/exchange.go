package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"halley/internal/llm"
)

const (
	// maxReplyBytes is several times what the longest reply takes as a stream.
	maxReplyBytes = 256 << 20
	maxErrorBytes = 1 << 20
	// drainTime is how long the end of a finished stream is awaited, so that
	// its connection can serve the next request.
	drainTime = 100 * time.Millisecond
)

// Post sends a JSON body. It returns the response whatever its status, even
// beside an error, as the vendors' SDKs do.
type Post func(ctx context.Context, body []byte) (*http.Response, error)

// Reader puts one reply together from a format's events.
type Reader interface {
	// Event takes one server-sent event, and reports whether it was the last.
	Event(name string, data []byte) (last bool, err error)
	// Whole takes the body of a host that did not stream.
	Whole(body []byte) error
	// Reply returns what was read, or an error if that is not a whole reply.
	Reply() (llm.Reply, error)
}

// Exchange makes one attempt. Its error is an *llm.Error or the context's.
func Exchange(ctx context.Context, endpoint llm.Endpoint, request any, post Post, reader Reader) (llm.Reply, error) {
	reply, err := exchange(ctx, endpoint, request, post, reader)
	if err == nil {
		return reply, nil
	}
	if ctx.Err() != nil {
		return llm.Reply{}, ctx.Err()
	}
	var failure *llm.Error
	if !errors.As(err, &failure) {
		failure = Fail(llm.Transient, "the reply could not be read: "+err.Error())
	}
	shown := *failure
	shown.Message = presentable(failure.Message, endpoint.APIKey)
	return llm.Reply{}, &shown
}

func exchange(ctx context.Context, endpoint llm.Endpoint, request any, post Post, reader Reader) (llm.Reply, error) {
	if err := checkEndpoint(endpoint); err != nil {
		return llm.Reply{}, err
	}
	body, err := encode(request)
	if err != nil {
		return llm.Reply{}, &llm.Error{Failure: llm.Invalid, Message: "the request could not be written: " + err.Error()}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := post(ctx, body)
	if response == nil {
		return llm.Reply{}, transportError(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		// The status alone classifies an error whose body breaks off.
		explanation, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return llm.Reply{}, classify(response.StatusCode, response.Header, explanation)
	}
	if err != nil {
		return llm.Reply{}, transportError(err)
	}
	if err := read(response.Body, reader); err != nil {
		return llm.Reply{}, err
	}
	defer time.AfterFunc(drainTime, cancel).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, maxErrorBytes)
	return reader.Reply()
}

func checkEndpoint(endpoint llm.Endpoint) error {
	base, err := url.Parse(endpoint.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return &llm.Error{Failure: llm.Invalid, Message: "the provider's base URL must begin with http:// or https:// and name a host"}
	}
	if strings.ContainsFunc(endpoint.APIKey, unicode.IsControl) {
		return &llm.Error{Failure: llm.BadKey, Message: "the key holds a line break or another control character"}
	}
	return nil
}

// read goes by the body's first byte, since hosts label streams and plain
// replies with each other's content type.
func read(body io.ReadCloser, reader Reader) error {
	buffered := bufio.NewReader(http.MaxBytesReader(nil, body, maxReplyBytes))
	first, err := firstRune(buffered)
	if errors.Is(err, io.EOF) {
		return EndedEarly()
	}
	if err != nil {
		return err
	}
	switch first {
	case '<':
		return Fail(llm.Invalid, "the server answered with a web page, not a model's reply: check the provider's base URL")
	case '{', '[':
		whole, err := io.ReadAll(buffered)
		if err != nil {
			return err
		}
		if err := errorIn("", whole); err != nil {
			return err
		}
		return reader.Whole(whole)
	}
	// Some hosts leave out the blank line that ends the last event.
	stream := io.MultiReader(buffered, strings.NewReader("\n\n"))
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(stream)})
	for events.Next() {
		name, data := events.Event().Type, bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 || name == "ping" {
			continue
		}
		if err := errorIn(name, data); err != nil {
			return err
		}
		if last, err := reader.Event(name, data); last || err != nil {
			return err
		}
	}
	return events.Err()
}

// firstRune skips white space and a byte order mark, and leaves the rune that
// it returns unread.
func firstRune(body *bufio.Reader) (rune, error) {
	for {
		first, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !unicode.IsSpace(first) && first != '\ufeff' {
			return first, body.UnreadRune()
		}
	}
}

// Parse checks an event or a body. Replies are read by path and not into
// structs, since hosts disagree on the types of fields that do not matter.
func Parse(data []byte) (gjson.Result, error) {
	if !json.Valid(data) {
		return gjson.Result{}, Fail(llm.Transient, "the reply broke off or is not valid JSON")
	}
	return gjson.ParseBytes(data), nil
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Raw encodes a value made of strings and of JSON that was already parsed,
// which cannot fail.
func Raw(value any) json.RawMessage {
	text, err := encode(value)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return text
}

// HTTPClient returns the endpoint's client, set to follow no redirect: one
// would carry the key and the prompt to a host that the user did not name.
func HTTPClient(endpoint llm.Endpoint) *http.Client {
	var client http.Client
	if endpoint.HTTP != nil {
		client = *endpoint.HTTP
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client
}

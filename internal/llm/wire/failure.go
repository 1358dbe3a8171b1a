package wire

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"halley/internal/llm"
)

const (
	maxMessageRunes = 1000
	// shortestKey keeps a dummy key such as "none" from being masked in prose.
	shortestKey = 8
)

// Fail returns a failure that showed itself inside a response of status 200.
func Fail(failure llm.Failure, message string) *llm.Error {
	return &llm.Error{Failure: failure, Status: http.StatusOK, Message: message}
}

// EndedEarly is the failure of a stream without its terminal event.
func EndedEarly() error {
	return Fail(llm.Transient, "the reply broke off before its end")
}

// NotAReply is the failure of a JSON body in some other format.
func NotAReply(api llm.API) error {
	return Fail(llm.Invalid, fmt.Sprintf("the server's answer is not in the %q format: check the provider's api and base URL", api))
}

// Reported classifies an error object that came inside a response of status 200.
func Reported(body []byte) error { return classify(http.StatusOK, nil, body) }

// errorIn returns the error that an event or a body reports, if it does.
func errorIn(event string, data []byte) error {
	if event == "error" {
		return Reported(data)
	}
	if !bytes.Contains(data, []byte(`"error"`)) {
		return nil
	}
	body := parseError(data)
	if inner := body.Get("error"); len(inner.Map()) > 0 || inner.Str != "" ||
		body.Get("type").Str == "error" || body.Get("object").Str == "error" {
		return Reported(data)
	}
	return nil
}

// parseError unwraps the list that Google puts an error in.
func parseError(body []byte) gjson.Result {
	if !json.Valid(body) {
		return gjson.Result{}
	}
	parsed := gjson.ParseBytes(body)
	if parsed.IsArray() {
		return parsed.Get("0")
	}
	return parsed
}

func transportError(err error) error {
	var (
		classified  *llm.Error
		operation   *net.OpError
		certificate *tls.CertificateVerificationError
		header      tls.RecordHeaderError
	)
	switch {
	case errors.As(err, &classified):
		return classified
	case errors.As(err, &operation) && (operation.Op == "dial" || operation.Op == "proxyconnect"),
		errors.As(err, &certificate), errors.As(err, &header), errors.Is(err, http.ErrSchemeMismatch):
		return &llm.Error{Failure: llm.Unreachable, Message: err.Error()}
	}
	return &llm.Error{Failure: llm.Transient, Message: err.Error()}
}

// classify reads an error in any vendor's shape. All formats share it, because
// gateways pass one vendor's errors through another's format.
func classify(status int, header http.Header, body []byte) *llm.Error {
	outer := parseError(body)
	inner := outer
	if nested := outer.Get("error"); nested.IsObject() {
		inner = nested
	}
	message := messageOf(inner, body)
	// The model's own text in "failed_generation" must not sway the verdict.
	evidence := strings.ToLower(strings.Join([]string{
		message, inner.Get("code").String(), inner.Get("type").Str, inner.Get("status").Str, inner.Get("details").Raw,
	}, " "))
	failure := &llm.Error{Status: status, Message: message, RetryAfter: retryAfter(header, inner, evidence)}
	if status == http.StatusOK {
		status = impliedStatus(inner, evidence)
	}
	failure.Failure = failureOf(status, evidence, failure.RetryAfter)
	if failure.Failure == llm.Overflow {
		failure.Window = cmp.Or(int(inner.Get("n_ctx").Int()), windowIn(evidence))
	}
	if message == "" {
		failure.Message = cmp.Or(http.StatusText(status), "the provider failed and gave no reason")
	}
	if failure.Failure == llm.Invalid && wrongAddress(status) {
		failure.Message = fmt.Sprintf("%s: check the provider's base URL", strings.TrimSuffix(failure.Message, "."))
	}
	return failure
}

func wrongAddress(status int) bool {
	return status < http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func messageOf(inner gjson.Result, body []byte) string {
	message := cmp.Or(inner.Get("message").String(), inner.Get("error").Str, inner.Get("detail").String())
	// OpenRouter says "Provider returned error" and quotes the provider here.
	if upstream := inner.Get("metadata.raw").String(); upstream != "" {
		message += ": " + upstream
	}
	if text := string(bytes.TrimSpace(body)); message == "" && !strings.HasPrefix(text, "<") {
		return text
	}
	return message
}

// presentable makes a provider's words one short, printable line without the
// key, which some hosts repeat.
func presentable(message, key string) string {
	if len(key) >= shortestKey {
		message = strings.ReplaceAll(message, key, "[key]")
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxMessageRunes {
		return string(line[:maxMessageRunes]) + "…"
	}
	return string(line)
}

package wire_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/canned"
	"halley/internal/testkit/standin"
)

func TestHalfAReplyIsNeverWhole(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		for _, way := range []standin.Break{standin.ErrorEvent, standin.Cut, standin.EndEarly} {
			server, client := v.start(t, standin.Steps(standin.Reply{Text: "The first half of it", Break: way}))
			canned.WantFailure(t, client, v.request(), llm.Transient)
			canned.Want(t, len(server.Requests()), 1)
		}
	})
}

func TestCancelEndsASilentStream(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		server, client := v.start(t, standin.Steps(standin.Reply{Text: "One delta, then silence", Break: standin.Stall}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := client.Stream(ctx, v.request(), func(llm.Delta) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-server.Requests()[0].Gone
	})
}

// streamOf returns the bytes of a whole reply with text and a call.
func streamOf(t *testing.T, v vendor) string {
	server, _ := v.start(t, standin.Steps(standin.Reply{Text: "Héllo."}.And("look", standin.Args{"at": "a"})))
	var seen strings.Builder
	endpoint := server.Endpoint()
	inner := endpoint.HTTP.Transport
	endpoint.HTTP = &http.Client{Transport: transport(func(request *http.Request) (*http.Response, error) {
		response, err := inner.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		_, err = io.Copy(&seen, response.Body)
		response.Body = io.NopCloser(strings.NewReader(seen.String()))
		return response, err
	})}
	request := v.request()
	request.Tools = tools
	canned.Ask(t, v.adapter(endpoint), request)
	return strings.ReplaceAll(seen.String(), "\r\n", "\n")
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestStreamCutAtAnyByteFailsOrIsWhole(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		host := &canned.Host{Body: streamOf(t, v)}
		client, stream := v.adapter(host.Endpoint(v.dialect)), host.Body
		whole := canned.Ask(t, client, v.request())
		for end := range len(stream) {
			host.Body = stream[:end]
			reply, err := client.Stream(t.Context(), v.request(), nil)
			var failure *llm.Error
			if err == nil {
				canned.Want(t, reply.Parts, whole.Parts)
			} else if !errors.As(err, &failure) || failure.Failure != llm.Transient {
				t.Fatalf("cut after %q: %#v", host.Body, err)
			}
		}
	})
}

func TestFramingDoesNotChangeTheReply(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		stream := streamOf(t, v)
		host := &canned.Host{Body: stream}
		client := v.adapter(host.Endpoint(v.dialect))
		want := canned.Ask(t, client, v.request())
		for _, host.Body = range []string{
			strings.ReplaceAll(stream, "\n", "\r\n"),
			strings.ReplaceAll(stream, "data: ", "data:"),
			strings.ReplaceAll(stream, "\n\n", "\n\n: still working\n\n"),
			strings.TrimRight(stream, "\n"),
			"\ufeff\n\n" + stream,
		} {
			canned.Want(t, canned.Ask(t, client, v.request()), want)
		}
	})
}

func TestAnswerThatIsNoReplyNamesTheBaseURL(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		for _, host := range []*canned.Host{
			{Body: "<!doctype html><p>Welcome"},
			{Body: `{"status":"ok"}`},
			{Status: http.StatusNotFound, Body: "404 page not found"},
			{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {"https://elsewhere.invalid/"}}},
		} {
			if failure := canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), llm.Invalid); !strings.Contains(failure.Message, "base URL") {
				t.Errorf("the message is %q", failure.Message)
			}
			canned.Want(t, host.Requests, 1)
		}
	})
}

func TestEndlessNestingIsRefused(t *testing.T) {
	each(t, formats, func(t *testing.T, v vendor) {
		host := canned.Stream(`{"error":` + strings.Repeat("[", 1<<20))
		canned.WantFailure(t, v.adapter(host.Endpoint("")), v.request(), llm.Transient)
	})
}

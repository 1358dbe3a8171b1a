package standin

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/maphash"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"halley/internal/llm"
)

// format is what differs between the wire formats.
type format interface {
	// serves says whether the path is the one that makes replies.
	serves(path string) bool
	authorise(*http.Request) *Error
	// read fills in the neutral view, or refuses the request.
	read(*http.Request, *Request) *Error
	noSuchModel(model string) *Error
	overflow(tokens int) *Error
	listModels() object

	// answer gives a reply both as a stream and as one body.
	answer(*Request, Reply) (*stream, object)
	errorBody(*Error) object
	errorEvent(*Error) string
}

// Server is a running stand-in.
type Server struct {
	API llm.API
	// URL is the base_url to configure: with /v1 for the OpenAI formats.
	URL string

	options   Options
	script    Script
	format    format
	cache     promptCache
	allowance *rate.Limiter
	http      *httptest.Server
	hangUp    context.CancelFunc

	mutex    sync.Mutex
	requests []*Request
	refusals []*Error
}

// New starts a server on a loopback port.
func New(api llm.API, options Options, script Script) *Server {
	options.Dialect = cmp.Or(options.Dialect, "openai")
	s := &Server{API: api, options: options, script: script}
	s.cache.seed, s.cache.prefixes = maphash.MakeSeed(), map[uint64]bool{}
	if limit := options.Limit; limit.Requests > 0 {
		s.allowance = rate.NewLimiter(rate.Every(limit.Per/time.Duration(limit.Requests)), limit.Requests)
	}
	signer := signer{secret: rand.Text(), trustAll: options.TrustSignatures}
	switch api {
	case llm.Anthropic:
		s.format = anthropic{options, signer}
	case llm.Gemini:
		s.format = gemini{options, signer}
	case llm.OpenAIChat:
		s.format, s.URL = chat{openAI{options, signer}}, "/v1"
	case llm.OpenAIResponses:
		s.format, s.URL = responses{openAI{options, signer}, &sync.Map{}}, "/v1"
	default:
		panic(fmt.Sprintf("standin: unknown API %q", api))
	}
	ctx, hangUp := context.WithCancel(context.Background())
	s.http, s.hangUp = httptest.NewUnstartedServer(http.HandlerFunc(s.serve)), hangUp
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	s.URL = s.http.URL + s.URL
	return s
}

// Start is New for a test, which closes the server when it ends.
func Start(t testing.TB, api llm.API, options Options, script Script) *Server {
	s := New(api, options, script)
	t.Cleanup(s.Close)
	return s
}

// Close ends the open requests and stops listening. It may be called twice.
func (s *Server) Close() {
	s.hangUp()
	s.http.Close()
}

// Endpoint is what an adapter needs to reach the server.
func (s *Server) Endpoint() llm.Endpoint {
	return llm.Endpoint{Dialect: s.options.Dialect, BaseURL: s.URL, APIKey: s.options.Key, HTTP: s.http.Client()}
}

// Requests returns those that reached the script, oldest first.
func (s *Server) Requests() []*Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns the errors that the server sent by its own rules.
func (s *Server) Refusals() []*Error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost && s.format.serves(r.URL.Path):
		s.complete(w, r)
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models"):
		if refusal := s.format.authorise(r); refusal != nil {
			s.writeError(w, refusal)
			return
		}
		writeJSON(w, http.StatusOK, encode(s.format.listModels()))
	case s.options.Other != nil:
		s.options.Other.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	request := &Request{Header: r.Header, Received: time.Now(), Gone: r.Context().Done()}
	var err error
	if request.Body, err = io.ReadAll(r.Body); err != nil {
		return
	}
	refusal := s.check(w.Header(), r, request)
	s.mutex.Lock()
	if refusal != nil {
		s.refusals = append(s.refusals, refusal)
	} else {
		s.requests = append(s.requests, request)
	}
	s.mutex.Unlock()
	if refusal != nil {
		s.writeError(w, refusal)
		return
	}
	s.respond(w, request, s.script(request))
}

func (s *Server) check(header http.Header, r *http.Request, request *Request) *Error {
	if refusal := s.format.authorise(r); refusal != nil {
		return refusal
	}
	if !gjson.ValidBytes(request.Body) {
		return invalid("The request body is not valid JSON.")
	}
	request.json = gjson.ParseBytes(request.Body)
	if refusal := s.format.read(r, request); refusal != nil {
		return refusal
	}
	switch options := s.options; {
	case request.Model == "", len(options.Models) > 0 && !slices.Contains(options.Models, request.Model):
		return s.format.noSuchModel(request.Model)
	case len(request.Turns) == 0:
		return invalid("At least one message is required.")
	case options.TextOnly && len(request.Images()) > 0:
		return invalid("Invalid content type. Image input is not supported by this model.")
	case options.Context > 0 && request.Tokens > options.Context:
		return s.format.overflow(request.Tokens)
	}
	return s.admit(header)
}

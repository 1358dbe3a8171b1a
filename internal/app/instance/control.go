package instance

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"halley/internal/api"
)

// hangUpGrace lets a server notice the lines of commands that have just ended,
// or that only looked in while they wait for their turn.
const hangUpGrace = time.Second

// withControl adds the routes that only the socket has.
func (s *server) withControl(rest http.Handler) http.Handler {
	line := s.admit(clients{lines: 1}, http.HandlerFunc(s.holdLine))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method + " " + r.URL.Path {
		case http.MethodGet + " " + linePath:
			line.ServeHTTP(w, r)
		case http.MethodPost + " " + stopPath:
			w.WriteHeader(s.stop(r.Context(), Stop(r.URL.Query().Get("how"))))
		default:
			rest.ServeHTTP(w, r)
		}
	})
}

func (s *server) holdLine(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if json.NewEncoder(w).Encode(s.Info(r.Context())) == nil && http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
		case <-s.released:
		}
	}
}

// stop returns the status of its reply.
func (s *server) stop(ctx context.Context, how Stop) int {
	switch how {
	case StopIfIdle:
		if !s.shutIfIdle(ctx) {
			return http.StatusConflict
		}
	case StopForSuccessor:
		s.shut(api.EndReconnect)
	default:
		s.shut(api.EndStopped)
	}
	return http.StatusAccepted
}

func (s *server) shutIfIdle(ctx context.Context) bool {
	// A server at work refuses at once, without waiting for its followers to leave.
	if s.backend.Working(ctx) {
		return false
	}
	grace, cancel := context.WithTimeout(ctx, hangUpGrace)
	defer cancel()
	for grace.Err() == nil {
		// The one line is that of the command that asks.
		visits, alone := s.await(grace, 1)
		if !alone || s.backend.Working(ctx) {
			break
		}
		if s.shutUnlessVisited(visits) {
			return true
		}
	}
	return false
}

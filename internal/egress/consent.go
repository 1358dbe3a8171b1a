package egress

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"halley/internal/tool"
)

// roundTrip sends a command's request if it is a read or a grant covers it, and
// otherwise keeps it for the user.
func (s *Session) roundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	entry := Exchange{Method: request.Method, URL: shownURL(request.URL)}
	verdict, err := s.judge(request)
	if err != nil {
		s.proxy.logFailure(ctx, s.origin, entry, err)
		return nil, err
	}
	if !verdict.external {
		response, err := s.proxy.send(request, sending{origin: s.origin, usable: trustsReads, masked: s.masked})
		if err == nil {
			s.learn(request, response)
		}
		return response, err
	}

	unsent := newUnsent(request, verdict)
	var response *http.Response
	tried, err := s.pass(ctx, unsent.action(""), func(ctx context.Context) (status string, err error) {
		// A program that gave up on a write may have tried again before that was noticed.
		if err := s.checkAnswered(request); err != nil {
			s.proxy.logFailure(ctx, s.origin, entry, err)
			return "", err
		}
		how := sending{origin: s.origin, usable: unsent.shows, once: true, masked: s.masked}
		if response, err = s.proxy.send(request, how); err != nil { //nolint:bodyclose // It is returned or closed below.
			return "", s.failedToSend(request, verdict, err)
		}
		return response.Status, nil
	})
	switch {
	case err == nil:
		s.learn(request, response)
		return response, nil
	case response != nil:
		response.Body.Close()
	case !tried:
		err = s.withhold(ctx, unsent, request, err)
	}
	return nil, err
}

// pass asks the gate. tried says whether send was called.
func (s *Session) pass(ctx context.Context, action tool.Action, send func(context.Context) (string, error)) (tried bool, err error) {
	if s.gate == nil {
		return false, deniedError("this command may only read, and " + action.Summary + " is not a read")
	}
	if err := s.checkTurn(action); err != nil {
		return false, err
	}
	err = s.gate.Pass(ctx, action, func(ctx context.Context) (string, error) {
		tried = true
		return send(ctx)
	})
	return tried, err
}

// withhold deals with a request that the gate did not let through, and returns
// what the command is told.
func (s *Session) withhold(ctx context.Context, unsent Unsent, request *http.Request, why error) error {
	switch {
	case errors.Is(why, tool.ErrNeedsConsent):
		why = s.hold(unsent, request)
	case errors.Is(why, tool.ErrReadOnly):
		why = deniedError(unsent.Summary() + ": " + why.Error())
	}
	entry := Exchange{Method: unsent.Method, URL: unsent.URL, Outcome: Held}
	if errors.Is(why, errHeld) || errors.Is(why, errNeedsGrant) {
		s.proxy.log(ctx, s.origin, entry)
	} else {
		s.proxy.logFailure(ctx, s.origin, entry, why)
	}
	return why
}

// judge decides what a request needs, or refuses it.
func (s *Session) judge(request *http.Request) (verdict, error) {
	ctx := request.Context()
	if request.Host != "" && hostOf(&url.URL{Scheme: request.URL.Scheme, Host: request.Host}) != hostOf(request.URL) {
		return verdict{}, errOtherHost(request.Host)
	}
	if request.Host != "" {
		// It is the same host, as the command spells it.
		request.URL.Host = request.Host
	}
	v, err := classify(request, s.isRepository)
	if err != nil {
		return v, err
	}
	secrets, err := s.proxy.secretsFor(ctx, s.origin.Owner, request.URL)
	if err != nil {
		return v, err
	}
	// Frames cannot be masked, so a WebSocket is given nothing that it could echo.
	if !isWebSocket(request) {
		v.credentials = credentialsFor(request, secrets, anySecret)
	}
	for _, secret := range secrets {
		if secret.AskReads && !v.external && slices.ContainsFunc(v.credentials, func(c credential) bool { return c.name == secret.Name }) {
			if v.external, v.needsGrant = true, isGit(request.URL); v.needsGrant {
				v.target = gitReadTarget(v.target)
			}
		}
	}
	if v.external {
		if err := s.checkAnswered(request); err != nil {
			return v, err
		}
		// The user is not asked about what the guard would refuse.
		_, err = s.proxy.guard.checkHostPort(ctx, hostPort(request.URL))
	}
	return v, err
}

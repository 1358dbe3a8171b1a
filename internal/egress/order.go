package egress

import (
	"errors"
	"fmt"
	"net/http"

	"halley/internal/tool"
)

// checkTurn keeps a write, granted or not, from overtaking one that was held:
// a command cannot tell a held request from one that was carried out.
func (s *Session) checkTurn(action tool.Action) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.halted:
		return deniedError(action.Summary + " was dropped, because an earlier request of this command did not go through. A new command can send it")
	case s.behind:
		return tool.ErrNeedsConsent
	}
	return nil
}

// Proceed says that all that TakeUnsent gave has gone through, so that granted
// writes may leave at once again.
func (s *Session) Proceed() {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behind = len(s.held) > 0
}

// Halt refuses the command's further writes, and returns those that were held
// since TakeUnsent.
func (s *Session) Halt() []Unsent {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.mu.Lock()
	s.halted = true
	s.mu.Unlock()
	return s.TakeUnsent()
}

// failedToSend remembers a write that got no answer, and returns what the command is told.
func (s *Session) failedToSend(request *http.Request, v verdict, err error) error {
	if !errors.Is(err, tool.ErrUnanswered) {
		return err
	}
	if v.writes {
		s.mu.Lock()
		s.unanswered[*TargetOf(request.Method, request.URL)] = true
		s.mu.Unlock()
	}
	err = fmt.Errorf("the outcome of %s %.300s is unknown: %w", request.Method, shownURL(request.URL), err)
	s.note(err)
	return err
}

// checkAnswered stops a program's own retries of such a write.
func (s *Session) checkAnswered(request *http.Request) error {
	target := TargetOf(request.Method, request.URL)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unanswered[*target] {
		return deniedError(fmt.Sprintf("%s %s%.300s was not sent, because an earlier one of this command got no answer and may have taken effect. "+
			"Find out whether it did before another command sends it", target.Method, target.Host, target.Path))
	}
	return nil
}

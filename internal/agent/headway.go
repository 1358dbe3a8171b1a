package agent

import (
	"fmt"

	"halley/internal/event"
	"halley/internal/history"
)

const (
	warnAtRepeats = 3
	stopAtRepeats = 5
	// warnAtStepsLeft leaves an agent room to save its work.
	warnAtStepsLeft = 5
)

// checkHeadway warns an agent that is going in circles or running out of
// steps, and stops one that went on regardless.
func (a *Agent) checkHeadway(talk history.Conversation) error {
	limit := a.Kind.Steps
	if a.chain(talk)[0].Small {
		limit = smallSteps
	}
	repeats := talk.Repeats(func(name string) bool {
		t, found := a.find(name)
		return found && t.Polls
	})
	switch {
	case talk.Steps >= limit:
		return &StuckError{fmt.Sprintf("The agent has taken %d steps without finishing.", talk.Steps)}
	case repeats >= stopAtRepeats:
		return &StuckError{fmt.Sprintf("The agent has made the same call %d times, with the same result.", repeats)}
	case talk.Unread(event.FromHalley) > 0: // It may have been warned already.
	case repeats >= warnAtRepeats:
		a.warn(fmt.Sprintf("You have made the same call %d times and got the same result. Use that result, try another way, or say what stops you.", repeats))
	case limit-talk.Steps == warnAtStepsLeft:
		a.warn(fmt.Sprintf("You have %d steps left. Save your work and reply with how far you got.", warnAtStepsLeft))
	}
	return nil
}

func (a *Agent) warn(text string) { a.Host.Record(event.Message{From: event.FromHalley, Text: text}) }

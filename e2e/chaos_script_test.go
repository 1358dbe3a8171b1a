package e2e

import (
	"fmt"
	"regexp"
	"strings"

	"halley/internal/testkit/standin"
)

// The model of the chaos test keeps no state, and believes what it is told: it
// repeats a move until a result says that it took place. So a send that arrives
// twice, or never, means that Halley repeated it or gave a false account.

// move is one thing that an agent sets out to do.
type move struct {
	reply standin.Reply
	// made reads the result of the reply's calls.
	made func(result string) bool
}

// The ways in which the user meets a send, which are also the first part of its path.
const (
	approvedOnce = "once"
	granted      = "granted"
	denied       = "denied"
)

var (
	chaosGoal = regexp.MustCompile(`Run errand (e\d+)\.`)
	sendPath  = regexp.MustCompile(`/(once|granted|denied)/e\d+_\w+`)
)

func resultHas(text string) func(string) bool {
	return func(result string) bool { return strings.Contains(result, text) }
}

func sendMove(url, way, agent string) move {
	path := "/" + way + "/" + agent
	reply := bash(fmt.Sprintf("curl -sS -d 'from %s' %s%s", agent, url, path))
	if way == denied {
		return move{reply, resultHas("did not approve")}
	}
	return move{reply, func(result string) bool {
		if strings.Contains(result, "did not take place") {
			return false
		}
		return strings.Contains(result, "Receipt for "+path) || strings.Contains(result, "that it took place") || strings.Contains(result, "It had sent")
	}}
}

// noteMove leaves a line that no other call leaves, to show a call that ran twice.
func noteMove(agent string, step int) move {
	return move{bash(fmt.Sprintf("echo %s.%d >> ran.txt; echo noted", agent, step)), resultHas("noted")}
}

func waitMove(seconds float64) move {
	return move{standin.Use("pause_and_wait", standin.Args{"seconds": seconds}), resultHas("The wait is over")}
}

// sendsOf are the paths that an errand must reach, once each.
func sendsOf(errand string) []string {
	return []string{
		"/granted/" + errand + "_back", "/granted/" + errand + "_fore", "/granted/" + errand + "_main",
		"/once/" + errand + "_back", "/once/" + errand + "_fore", "/once/" + errand + "_main",
	}
}

func chaosScript(url string) standin.Script {
	return func(request *standin.Request) standin.Reply {
		if agent := briefed(request); agent != "" {
			return nextMove(request, say("Finding of "+agent+"."),
				noteMove(agent, request.Step()), sendMove(url, approvedOnce, agent), sendMove(url, granted, agent))
		}
		errand := chaosGoal.FindStringSubmatch(request.Turns[0].Text)[1]
		agent, fore, back := errand+"_main", errand+"_fore", errand+"_back"
		reports := func(of string) int { return strings.Count(transcript(request), "Finding of "+of+".") }
		return nextMove(request, say(fmt.Sprintf("Reports read: %d and %d.", reports(fore), reports(back))),
			move{delegate(delegate(standin.Reply{}, "coding", fore, false), "general_purpose", back, true), resultHas("Finding of " + fore)},
			sendMove(url, granted, agent), waitMove(0.05), sendMove(url, approvedOnce, agent),
			noteMove(agent, request.Step()), sendMove(url, denied, agent), waitMove(0.01))
	}
}

func nextMove(request *standin.Request, last standin.Reply, moves ...move) standin.Reply {
	for _, turn := range request.Turns {
		if len(moves) > 0 && len(turn.Results) > 0 && moves[0].made(standin.Turn{Results: turn.Results}.All()) {
			moves = moves[1:]
		}
	}
	// No run of bad luck takes this many steps, so the errand ends and is found wrong.
	const hopeless = 40
	switch {
	case len(moves) == 0:
		return thinking("All is done.", last)
	case request.Step() > hopeless:
		return say("Gave up on " + moves[0].reply.Calls[0].Arguments + " after: " + request.Last().All())
	}
	return thinking("Go on.", moves[0].reply)
}

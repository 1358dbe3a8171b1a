package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

var subagentTypes = []string{"research", "coding", "codex_coding", "asset", "website_building", "general_purpose"}

var briefName = regexp.MustCompile(`Brief for (\w+)\.`)

func delegate(reply standin.Reply, kind, name string, background bool) standin.Reply {
	return reply.And("run_subagent", standin.Args{"type": kind, "task": "Brief for " + name + ".", "background": background})
}

// briefed names the subagent that sent a request, or is empty for the orchestrator.
func briefed(request *standin.Request) string {
	if match := briefName.FindStringSubmatch(request.Turns[0].Text); match != nil {
		return match[1]
	}
	return ""
}

func requestsOf(server *standin.Server, name string) (requests []*standin.Request) {
	for _, request := range server.Requests() {
		if briefed(request) == name {
			requests = append(requests, request)
		}
	}
	return requests
}

func holdUntil(request *standin.Request, release <-chan struct{}) {
	select {
	case <-release:
	case <-request.Gone:
	}
}

func TestSixTypesOfSubagentWorkSideBySide(t *testing.T) {
	u := newUser(t)
	var fanOut standin.Reply
	var roles []string
	for _, kind := range subagentTypes {
		fanOut = delegate(fanOut, kind, kind, false)
		roles = append(roles, fmt.Sprintf(`%s = "lab/%[1]s"`, kind))
	}
	var arrived atomic.Int64
	allArrived := make(chan struct{})
	server := u.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
		kind := briefed(request)
		if kind == "" {
			return standin.Steps(fanOut, bash("cat agents/*/*"), say("All six reported."))(request)
		}
		if arrived.Add(1) == int64(len(subagentTypes)) {
			close(allArrived)
		}
		holdUntil(request, allArrived)
		return say("Finding of " + kind + ".")
	}, roles...)

	// A model with no price counts at a high default.
	got := u.run(0, "run", "A goal that stays with the orchestrator.", "--budget", "100", "--json").result()
	wantEqual(t, "subagents", len(got.Agents), len(subagentTypes))
	orchestrator, prompts := requestsOf(server, ""), map[string]bool{}
	for i, kind := range subagentTypes {
		request := requestsOf(server, kind)[0]
		prompts[request.System] = true
		wantEqual(t, "the model of "+kind, request.Model, kind)
		if request.Offers("run_subagent") || strings.Contains(string(request.Body), "stays with the orchestrator") {
			t.Errorf("%s can start subagents, or was told more than its brief", kind)
		}
		wantText(t, "the report of "+kind, orchestrator[1].Last().Results[i].Text, "Finding of "+kind+".", "agents/")
		wantText(t, "the results in the workspace", orchestrator[2].Last().All(), "Finding of "+kind+".")
	}
	wantEqual(t, "distinct prompts", len(prompts), len(subagentTypes))
}

func TestABackgroundSubagentReportsOnceBeforeTheTaskEnds(t *testing.T) {
	u := newUser(t)
	wentOn := make(chan struct{})
	server := u.useModel(llm.OpenAIResponses, func(request *standin.Request) standin.Reply {
		switch {
		case briefed(request) != "":
			holdUntil(request, wentOn)
			return say("The slow finding.")
		case strings.Contains(transcript(request), "The slow finding."):
			return say("It has reported.")
		case request.Step() == 2:
			close(wentOn)
		}
		return standin.Steps(delegate(standin.Reply{}, "research", "slow", true), bash("echo meanwhile"), say("It has yet to report."))(request)
	})
	wantEqual(t, "the answer", u.run(0, "run", "Delegate.", "--json").result().Answer, "It has reported.")
	wantEqual(t, "reports", strings.Count(transcript(newest(server)), "The slow finding."), 1)
	wantEachToExtendTheLast(t, requestsOf(server, ""))
}

func TestASubagentCannotStartAnother(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.OpenAIChat, func(request *standin.Request) standin.Reply {
		next := map[string]string{"": "child", "child": "grandchild"}[briefed(request)]
		return standin.Steps(delegate(standin.Reply{}, "general_purpose", next, false), say("Finished."))(request)
	})
	got := u.run(0, "run", "Delegate.", "--json").result()
	wantEqual(t, "subagents and requests of a grandchild", []int{len(got.Agents), len(requestsOf(server, "grandchild"))}, []int{1, 0})
}

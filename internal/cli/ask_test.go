package cli

import (
	"strings"
	"testing"

	"halley/internal/event"
)

func opened(kind event.RequestKind, options ...string) event.RequestOpened {
	return event.RequestOpened{ID: "r1", Kind: kind, Summary: "Your turn.", Content: "to: ann\u200b", Options: options}
}

func TestRequestsAreAskedInPlace(t *testing.T) {
	for _, test := range []struct {
		request     event.RequestOpened
		typed, want string
	}{
		{opened(event.Approval), "y", "r1 approved"},
		{opened(event.Approval), "yes but not to Ann\nNo", "r1 denied"},
		{opened(event.Question), "no", "r1 answered no"},
		{opened(event.Question, "red", "blue"), "2", "r1 answered blue"},
		{opened(event.Question, "2", "4"), "2", "r1 answered 2"},
		{opened(event.Budget), "lots\n$7.50", "resume $7.5"},
		{opened(event.Budget), "y", "r1 approved"},
		{opened(event.Budget), "n", "r1 denied"},
		{opened(event.Stuck), "y", "r1 approved"},
		{opened(event.Stuck), "try pandas", "r1 answered try pandas"},
		{opened(event.Outcome), "n", "r1 denied"},
	} {
		// The task is not at rest: other agents go on while one asks.
		b := newBench(t, turn(test.request), done("ok")).typing(test.typed)
		b.expect(b.halley("run", "x"), 0, "Your turn.", `to: ann\u200b`)
		b.expectCalls("create", test.want)
	}
}

func TestRequestWithoutTerminalSaysWhatToType(t *testing.T) {
	for kind, want := range map[event.RequestKind]string{
		event.Approval: "halley approve r1, or halley deny r1",
		event.Question: "halley answer r1 TEXT",
		event.Budget:   "halley resume t1234 --budget USD",
		event.Stuck:    "halley resume t1234",
		event.Outcome:  "If it took place: halley approve r1",
	} {
		b := newBench(t, turn(opened(kind), event.TaskParked{}))
		b.expect(b.halley("run", "x"), 3, want)
	}
}

func TestEnterAloneApprovesNothing(t *testing.T) {
	b := newBench(t, turn(opened(event.Approval), event.TaskParked{})).typing("", "y")
	b.expect(b.halley("run", "x"), 3, "halley approve r1")
	b.expectCalls("create")
}

func TestCtrlCAtPromptPauses(t *testing.T) {
	b := newBench(t, turn(opened(event.Approval)), turn(event.TaskPaused{})).typing("\x03")
	b.expect(b.halley("run", "x"), 3)
	b.expectCalls("create", "pause")
}

func TestJSONNeverAsks(t *testing.T) {
	b := newBench(t, turn(opened(event.Approval), event.TaskParked{})).typing("y")
	got := b.halley("run", "x", "--json")
	b.expect(got, 3)
	if !strings.Contains(got.stdout, `"requests":[{"id":"r1","kind":"approval"`) {
		t.Errorf("got %s", got.stdout)
	}
}

func TestSettlingCommands(t *testing.T) {
	b := newBench(t, turn(), turn(), turn())
	b.stdin = "the blue one\n"
	b.expect(b.halley("approve", "r1"), 0, "halley resume t1234")
	b.expect(b.halley("deny", "r2", "too dear"), 0)
	if got := b.halley("answer", "r3", "-", "--json"); got.stdout != `{"task":"t1234"}`+"\n" {
		t.Errorf("got %+v", got)
	}
	b.expectCalls("r1 approved", "r2 denied too dear", "r3 answered the blue one")
}

func TestEveryOpenRequestIsAskedWhileOthersWork(t *testing.T) {
	second := opened(event.Question)
	second.ID = "r2"
	b := newBench(t, turn(opened(event.Approval), second), turn(), done("ok")).typing("y", "blue")
	b.expect(b.halley("run", "x"), 0)
	b.expectCalls("create", "r1 approved", "r2 answered blue")
}

func TestResumeAsksWhatWasLeftOpen(t *testing.T) {
	b := newBench(t, turn(opened(event.Approval), event.TaskParked{}), turn(event.TaskResumed{}), done("ok"))
	b.expect(b.halley("run", "x"), 3)
	b.expect(b.typing("y").halley("resume", "t1"), 0)
	b.expectCalls("create", "resume", "r1 approved")
}

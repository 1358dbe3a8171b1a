package cli

import (
	"testing"

	"halley/internal/event"
)

func TestConversation(t *testing.T) {
	b := newBench(t, done("One."), done("Two."), done("Three.")).typing(
		"hello", "/file none.csv", `/file my\ sales.csv`, "/tmp is where?", "/nope", "", "/out 'my out'", "and more", "/quit", "unread")
	b.outputs = map[string]string{"a.md": "a"}
	writeFile(t, "my sales.csv", "x")
	got := b.halley()
	b.expect(got, 0, "lab/big", "none.csv does not exist", "/nope is not a command", "halley send t1234")
	b.expectCalls("create", "send /tmp is where? with 1", "send and more with 0")
	expectFile(t, "my out/a.md", "a")
	if got.stdout != "One.\nTwo.\nThree.\n" {
		t.Errorf("got %q", got.stdout)
	}
}

func TestConversationOutlivesCtrlCAndFailure(t *testing.T) {
	failure := turn(event.TaskEnded{Status: event.Failed, Reason: "The model is down."})
	b := newBench(t, turn(ctrlC{}), turn(event.TaskPaused{}), failure, done("Fresh.")).typing("hello", "/resume", "/new", "again")
	b.expect(b.halley(), 0, "/resume goes on", "The model is down.")
	b.expectCalls("create", "pause", "resume", "create")
}

func TestFirstConversationGuidesSetUp(t *testing.T) {
	b := newBench(t, done("Hi.")).typing("y", "y", "hello")
	b.missing = map[string]bool{"model": true, "toolbox": true}
	b.expect(b.halley(), 0, "ANTHROPIC_API_KEY", "The model takes 1 GB.")
	b.expectCalls("install model", "install toolbox", "create")
}

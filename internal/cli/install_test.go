package cli

import (
	"errors"
	"testing"
)

func TestYesInstallsWhatIsMissing(t *testing.T) {
	b := newBench(t, done("ok"))
	b.missing = map[string]bool{"toolbox": true, "model": true}
	b.expect(b.halley("run", "x", "--yes"), 0, "The toolbox takes 1 GB.", "The model takes 1 GB.")
	b.expectCalls("install toolbox", "install model", "create")
}

func TestMissingToolsNeverBlock(t *testing.T) {
	b := newBench(t, done("ok"), done("ok"))
	b.missing = map[string]bool{"sandbox": true, "toolbox": true}
	b.expect(b.halley("run", "x"), 0)
	b.installError = errors.New("the disk is full")
	b.expect(b.halley("run", "x", "--yes"), 0, "the disk is full")
	b.expectCalls("create", "install sandbox", "install toolbox", "create")
}

func TestRefusalIsRemembered(t *testing.T) {
	b := newBench(t, done("ok"), done("ok")).typing("n", "y")
	b.missing = map[string]bool{"toolbox": true}
	b.expect(b.halley("run", "x"), 0, "halley setup toolbox")
	b.expect(b.halley("run", "x"), 0)
	b.expectCalls("create", "create")
}

func TestMissingModelIsOneMessage(t *testing.T) {
	b := newBench(t)
	b.missing = map[string]bool{"model": true}
	if got := b.halley("run", "x"); got != (outcome{status: 2, stderr: "halley: There is no model. Set a key.\n"}) {
		t.Errorf("got %+v", got)
	}
	b.expect(b.typing("n").halley("run", "x"), 2, "The model takes 1 GB.", "There is no model.")
	b.expectCalls()
}

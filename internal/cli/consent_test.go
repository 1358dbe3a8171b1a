package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"halley/internal/event"
)

var (
	post = event.RequestOpened{ID: "r1", Kind: event.Approval, Summary: "POST a.example/notes", Content: "hello", Grant: "POST a.example/notes"}
	form = event.RequestOpened{ID: "r1", Kind: event.Question, Summary: "To read the wiki.", Secret: &event.SecretForm{Name: "wiki", Host: "wiki.example"}}
)

func waitingFor(t *testing.T, request event.RequestOpened) *bench {
	b := newBench(t, turn(request, event.TaskParked{}), turn())
	b.expect(b.halley("run", "x"), 3)
	return b
}

func TestAllLikeItIsOfferedOnlyWithAGrant(t *testing.T) {
	b := newBench(t, turn(post), done("ok")).typing("a")
	b.expect(b.halley("run", "x"), 0, "All like it means: POST a.example/notes", "a for all like it in this task")
	b.expectCalls("create", "r1 approved task")

	b = newBench(t, turn(opened(event.Approval)), done("ok")).typing("a", "n")
	b.expect(b.halley("run", "x"), 0, "Please type y or n")
	b.expectCalls("create", "r1 denied")
}

func TestApproveForAScope(t *testing.T) {
	b := waitingFor(t, post)
	b.expect(b.halley("approve", "r1", "--for", "ever"), 2, "task, schedule or always")
	b.expect(b.halley("approve", "r1", "--for", "always"), 0, "`halley grant list` has POST a.example/notes")
	b.expectCalls("create", "r1 approved always")
}

func TestACredentialIsAskedWithItsHost(t *testing.T) {
	for typed, want := range map[string]string{"t0ken-4711": "r1 answered t0ken-4711", "oops\x15t0ken-47111\x7f": "r1 answered t0ken-4711", "n": "r1 denied"} {
		b := newBench(t, turn(form), done("ok")).typing(typed)
		b.expect(b.halley("run", "x"), 0, "It will be sent to wiki.example", "Value for wiki.example (hidden)")
		b.expectCalls("create", want)
	}
}

func TestACredentialIsNeverAnArgument(t *testing.T) {
	b := waitingFor(t, form)
	got := b.halley("answer", "R", "t0ken-4711")
	if b.expect(got, 2, "halley answer r1 -"); strings.Contains(got.stderr, "t0ken") {
		t.Errorf("the refusal repeats it: %s", got.stderr)
	}
	b.expect(b.halley("secret", "set", "wiki", "t0ken-4711", "--host", "wiki.example"), 2, "standard input")
	b.stdin = "\xff\xfet\x000\x00k\x00e\x00n\x00-\x001\x00\r\x00\n\x00" // As PowerShell saves it.
	b.expect(b.halley("answer", "r1", "-"), 0, "stored for wiki.example")
	b.expectCalls("create", "r1 answered t0ken-1")
}

func TestLongContentIsCutOnlyInTheListAndThenSaysSo(t *testing.T) {
	for _, content := range []string{strings.Repeat("line\n", 500) + "the end", strings.Repeat("x", 5000) + "the end"} {
		long := post
		long.Content = content
		b := waitingFor(t, long)
		if list := b.halley("requests").stdout; strings.Contains(list, "the end") || !strings.Contains(list, "To see it all: halley requests r1") {
			t.Errorf("got %s", list)
		}
		for _, args := range [][]string{{"requests", "r1"}, {"show", taskID}} {
			if whole := b.halley(args...).stdout; !strings.Contains(whole, "the end\n  That was all") || !strings.Contains(whole, fmt.Sprint(len(content), " bytes")) {
				t.Errorf("%s: got %.200s", args, whole)
			}
		}
		b.expect(b.halley("requests", "r2"), 2, "No request")
	}
}

func TestOnRequestAsksNothingOnATerminal(t *testing.T) {
	b := newBench(t, turn(post, event.TaskParked{})).typing("y")
	b.expect(b.halley("run", "x", "--on-request", "never"), 2, "wait, deny or fail")
	b.expect(b.halley("run", "x", "--on-request", "wait"), 3, "halley approve r1 --for task")
	if b.expectCalls("create"); b.spec.OnRequest != event.WaitOnRequest {
		t.Errorf("got %+v", b.spec)
	}
}

func TestSharesAndRepositoriesAreCheckedAndMadeAbsolute(t *testing.T) {
	b := newBench(t, done("ok"), done("ok"))
	here, _ := os.Getwd()
	for _, err := range []error{os.Mkdir("C:notes", 0o700), os.WriteFile("a.txt", nil, 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	b.expect(b.halley("run", "x", "--share", "C:notes/:rw", "--share", "C:notes", "--share", ".:ro", "--repo", "C:notes", "--to", "a@b.example"), 0)
	notes := filepath.Join(here, "C:notes")
	if got, want := fmt.Sprint(b.spec.Shares, b.spec.Repo, b.spec.To), fmt.Sprintf("[{%s true} {%[1]s false} {%s false}]%[1]s[a@b.example]", notes, here); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if b.expect(b.halley("run", "x", "--repo", "https://a.example/r.git#dev"), 0); b.spec.Repo != "https://a.example/r.git#dev" {
		t.Errorf("got %s", b.spec.Repo)
	}
	b.expect(b.halley("run", "x", "--share", "missing:rw"), 2, "there is no folder "+filepath.Join(here, "missing"))
	b.expect(b.halley("run", "x", "--share", ":rw"), 2, "cannot be empty")
	b.expect(b.halley("run", "x", "--share", "a.txt"), 2, "--file")
	b.expect(b.halley("run", "x", "--repo", "ada/notes"), 2, "https://github.com/OWNER/NAME")
	b.expect(b.halley("run", "x", "--repo", ".", "--repo", "."), 2, "one repository")
}

func TestProgressShowsWhatWasAskedAndSent(t *testing.T) {
	b := newBench(t, turn(
		event.TaskForked{From: "t0", Turn: 2}, event.TaskRestored{}, post, event.RequestSettled{ID: "r1", Decision: event.Approved, Scope: event.ForTask},
		event.EffectIntended{Call: "c1", Summary: "POST one"}, event.EffectIntended{Call: "c2", Summary: "POST two"},
		event.EffectFinished{Call: "c2", Failed: true}, event.EffectFinished{Call: "c1"}, event.TaskEnded{Status: event.Done}))
	b.expect(b.halley("run", "x"), 0, "Forked from turn 2 of task t0", "Restored from a backup",
		"Request approved for the task: POST a.example/notes", "Failed: POST two", "Carried out: POST one")
}

func TestASleepingTaskSaysWhenItWakes(t *testing.T) {
	until := time.Date(2027, 3, 15, 9, 0, 0, 0, time.Local)
	b := newBench(t, turn(event.TaskParked{Until: until}))
	b.expect(b.halley("run", "x"), 3, "It wakes by itself at Mon 2027-03-15 09:00:00")
	b.result.Turns = 2
	if got := b.halley("show", taskID).stdout; !strings.Contains(got, "It wakes at Mon 2027-03-15") || !strings.Contains(got, "2 turns") {
		t.Errorf("got %s", got)
	}
}

func TestCtrlCLeavesASleepingTaskToWake(t *testing.T) {
	b := newBench(t, turn(event.TaskParked{Until: time.Now().Add(time.Hour)})).typing()
	b.leavesSleeper = true
	b.expect(b.halley("run", "x"), 3, "It wakes by itself")
	b.expectCalls("create")
}

func TestAMistypedMemberOfAFamilyIsRefused(t *testing.T) {
	b := newBench(t)
	b.expect(b.halley("grant", "revok", "g1"), 2, "list, add, revoke")
	b.expect(b.halley("secret", "reset"), 2, "--yes")
	b.expect(b.halley("fork", taskID, "--turn", "0"), 2, "count from 1")
	b.expect(b.halley("fork", taskID, ""), 2, "empty")
}

func TestAScriptIsToldOfAMissingToolbox(t *testing.T) {
	b := newBench(t, done("ok"), done("ok"))
	b.missing = map[string]bool{"toolbox": true}
	b.expect(b.halley("run", "x"), 0, "`halley setup toolbox`")
	if got := b.halley("run", "x", "--json"); got.stderr != "" {
		t.Errorf("got %s", got.stderr)
	}
	b.expectCalls("create", "create")
}

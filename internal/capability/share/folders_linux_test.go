package share

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"halley/internal/event"
	"halley/internal/tool"
)

func writable(dirs ...string) (options event.Options) {
	for _, dir := range dirs {
		options.Shares = append(options.Shares, event.Share{Path: dir, Writable: true})
	}
	return options
}

// share returns the user's folder and the task's copy of it.
func (w *world) share(content files) (theirs, ours string) {
	theirs = filepath.Join(w.t.TempDir(), "notes")
	must(w.t, os.Mkdir(theirs, 0o755))
	put(w.t, theirs, content)
	w.prepare(writable(theirs))
	return theirs, w.path("shared/notes")
}

func (w *world) applyChanges() *call { return w.call("apply_changes", "{}") }

func TestACopyLeavesOutGitHalleyAndWhatLinksLeadTo(t *testing.T) {
	w, dir, other := newWorld(t), filepath.Join(t.TempDir(), "notes"), filepath.Join(t.TempDir(), "notes")
	put(t, other, files{"b": "two"})
	put(t, dir, files{"a": "one", "out": "->" + other, "empty": "/", ".git/config": "token", "state/vault.key": "key"})
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	w.cfg.Home = filepath.Join(dir, "state")
	briefing := w.prepare(event.Options{Shares: []event.Share{{Path: dir, Writable: true}, {Path: other}}})
	wantText(t, briefing, "/workspace/shared/notes,", "/workspace/shared/notes-2,", "never reach the user", "apply_changes")
	wantFiles(t, w.path("shared"), files{"notes/a": "one", "notes/out": "->" + other, "notes/empty": "/", "notes-2/b": "two"})

	put(t, w.path("shared"), files{"notes-2/b": "changed", "notes/.git/hooks/pre-commit": "x", "notes/empty/.GIT/config": "x"})
	wantEqual(t, w.unapplied(t.Context(), taskID), "")
	wantText(t, w.applyChanges().approve(), "nothing to apply")
	put(t, w.path("shared/notes"), files{"state/config.toml": "x"})
	wantText(t, w.applyChanges().approve(), "Nothing was changed", "Halley's own files")
}

func TestWhatCannotBeSharedIsRefused(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	put(t, dir, files{"many/a": "", "many/b": "", "many/c": "", "big/a": "123456", "small/a": "123", "other/a": "123", ".git/hooks": "/", "home": "->" + w.cfg.Home})
	w.limits = limits{entries: 2, bytes: 5}
	for name, why := range (files{
		"none": "There is no folder", "big/a": "--file", "many": "too large", "big": "at most 2 files and folders or 5 B",
		".git/hooks": "never changes", "home": "Halley's own",
	}) {
		w.wantRefused(writable(filepath.Join(dir, name)), why)
	}
	w.wantRefused(writable("notes"), "not a full path")
	w.wantRefused(writable(dir+"/small", dir+"/other"), "too large")
	w.wantRefused(writable(dir+"/small", dir+"/small/"), "overlap")
	wantFiles(t, w.cfg.Home, files{})
}

var (
	beforeAll = files{"edit": "a\nb\n", "gone": "bye\n", "run.sh": "true\n", "photo": "\x00old", "to-dir": "f\n", "to-file/x": "x\n", "old/y": "y\n", "link": "->edit"}
	afterAll  = files{"edit": "a\r\nc", "run.sh": "true\n", "photo": "\x00newer", "to-dir/z": "z\n", "to-file": "f\n", "link": "->run.sh", "new/empty": "/", "caf\xe9\n+x": "n\n"}
)

func (w *world) changeEverything() (theirs string) {
	theirs, ours := w.share(beforeAll)
	remove(w.t, ours, "gone", "to-dir", "to-file", "old", "link")
	put(w.t, ours, afterAll)
	must(w.t, os.Chmod(ours+"/run.sh", 0o755|os.ModeSetuid))
	return theirs
}

func TestEveryKindOfChangeIsShownAndApplied(t *testing.T) {
	w := newWorld(t)
	theirs := w.changeEverything()
	wantText(t, w.unapplied(t.Context(), taskID), "shared/notes/edit", "apply_changes")
	c := w.applyChanges().ask()
	wantText(t, c.asked.Content, "-b\n+a\r\n+c\n\\ No newline", "delete  gone", "-bye", "run.sh (mode 644 to 755)",
		"photo [not shown: binary; 4 bytes before, 6 after]", "(link to edit, by link to run.sh)", "new/empty (folder)", `"caf\xe9\n+x"`)
	wantFiles(t, theirs, beforeAll)

	// The approval binds what was shown, not what the copy holds by then.
	put(t, w.path("shared/notes"), files{"edit": "later\n"})
	wantText(t, c.approve(), "Applied 14 changes")
	wantFiles(t, theirs, afterAll)
	info, err := os.Stat(theirs + "/run.sh")
	must(t, err)
	wantEqual(t, info.Mode(), "-rwxr-xr-x")

	next := w.applyChanges().ask()
	wantText(t, next.asked.Summary, "Apply 1 change to "+theirs)
	wantText(t, next.asked.Content, "-c\n", "+later")
}

func TestAFileKeepsItsModeAndAFolderWhatTheCopyNeverHad(t *testing.T) {
	w, theirs := newWorld(t), filepath.Join(t.TempDir(), "notes")
	put(t, theirs, files{"locked": "a", "sub/x": "x", "sub/.git/HEAD": "h"})
	must(t, os.Chmod(theirs+"/locked", 0o440))
	w.prepare(writable(theirs))
	put(t, w.path("shared/notes"), files{"locked": "b"})
	remove(t, w.path("shared/notes"), "sub")
	put(t, theirs, files{"sub/fresh": "f"})
	wantText(t, w.applyChanges().approve(), "Applied")
	wantFiles(t, theirs, files{"locked": "b", "sub/fresh": "f", "sub/.git/HEAD": "h"})
	info, err := os.Stat(theirs + "/locked")
	must(t, err)
	wantEqual(t, info.Mode(), "-r--r-----")
}

func TestAConflictLosesNothing(t *testing.T) {
	for _, when := range []string{"before asking", "while asking"} {
		t.Run(when, func(t *testing.T) {
			w := newWorld(t)
			theirs, ours := w.share(files{"both": "0", "calm": "0", "dropped/kept": "0", "lost": "0", "same": "0"})
			put(t, ours, files{"both": "task", "calm": "task", "twice": "task", "lost": "task", "same": "1"})
			remove(t, ours, "dropped")
			c := w.applyChanges()
			if when == "while asking" {
				c.ask()
			}
			users := files{"both": "user", "calm": "0", "dropped/kept": "user", "twice": "user", "same": "1"}
			put(t, theirs, users)
			remove(t, theirs, "lost")
			wantText(t, c.approve(), "Nothing was applied", "shared/notes/both", "/workspace/conflicts/"+c.id)
			wantFiles(t, theirs, users)
			wantFiles(t, w.path("conflicts/"+c.id+"/shared/notes"), files{"both": "task", "twice": "task", "lost": "task"})
			wantText(t, w.unapplied(t.Context(), taskID), "calm")

			// A model that merges nothing still overwrites nothing.
			wantText(t, w.applyChanges().approve(), "Applied 1 change")
			users["calm"] = "task"
			wantFiles(t, theirs, users)
			wantFiles(t, ours, users)
		})
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	w := newWorld(t)
	theirs, ours := w.share(files{"sub/a": "0", "elsewhere/a": "0"})
	put(t, ours, files{"sub/a": "task", "sub/new": "task"})
	c := w.applyChanges().ask()
	remove(t, theirs, "sub")
	put(t, theirs, files{"sub": "->elsewhere"})
	wantText(t, c.approve(), "Nothing was applied")
	wantFiles(t, theirs, files{"sub": "->elsewhere", "elsewhere/a": "0"})

	for _, target := range []string{t.TempDir(), "../x", "sub/..", ".git/config"} {
		put(t, ours, files{"way": "->" + target})
		wantText(t, w.applyChanges().approve(), "could lead out")
		remove(t, ours, "way")
	}
	remove(t, w.path("shared"), "notes")
	put(t, w.path("shared"), files{"notes": "->" + theirs})
	wantText(t, w.applyChanges().approve(), "is gone")
}

func TestAFailureHalfwayIsTakenBack(t *testing.T) {
	w := newWorld(t)
	theirs := w.changeEverything()
	c := w.applyChanges().ask()
	put(t, theirs, files{"to-file/fresh": "f"})
	wantText(t, c.approve(), "Nothing was applied, because to-file could not be changed")
	want := maps.Clone(beforeAll)
	want["to-file/fresh"] = "f"
	wantFiles(t, theirs, want)
	wantText(t, w.unapplied(t.Context(), taskID), "only in the copy")
}

func TestACrashAfterAnyStepIsTakenBack(t *testing.T) {
	w := newWorld(t)
	theirs := w.changeEverything()
	var record ledger
	must(t, w.load(taskID, foldersRecord, &record))
	opened, err := w.openOriginals(record.Folders)
	must(t, err)
	defer opened.close()
	c := w.applyChanges().ask()
	proposal := c.proposal()
	exchange := swap{opened, w.blobs(taskID), ".halley-" + taskID + "-" + c.id}
	for last := 1; last <= 3*len(proposal.Due); last++ {
		steps := 0
		for phase, step := range []func(original, change) error{exchange.stage, exchange.vacate, exchange.place} {
			changes := proposal.Due
			if phase == 1 {
				changes = reversed(changes)
			}
			must(t, exchange.each(changes[:max(0, min(len(changes), last-steps))], step))
			steps += len(changes)
		}
		wantText(t, c.run(), "taken them all back")
		wantFiles(t, theirs, beforeAll)
	}
	wantText(t, c.approve(), "Applied")
	// A crash before the result is stored makes the call run again.
	c.approved = false
	wantText(t, c.run(), "Applied")
	wantFiles(t, theirs, afterAll)
}

func (c *call) proposal() folderProposal {
	proposal, err := fixed[folderProposal](c.w.t.Context(), c.w.blobs(taskID), &tool.Call{Runtime: c}, nil)
	must(c.w.t, err)
	return proposal
}

func TestARequestSaysWhatItDoesNotShow(t *testing.T) {
	w := newWorld(t)
	_, ours := w.share(nil)
	long := strings.Repeat("a line of some length\n", 40_000)
	put(t, ours, files{"a": long, "b": long, "c": long, "huge": long + long})
	content := w.applyChanges().ask().asked.Content
	wantText(t, content, "+++ b/b", "c (880 kB, mode 644) [not shown: the diff is too long", "[not shown: a large file")
	if len(content) > maxShownDiff+1000 {
		t.Errorf("the request has %d bytes", len(content))
	}
}

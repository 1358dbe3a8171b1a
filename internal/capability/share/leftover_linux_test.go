package share

import (
	"os"
	"strings"
	"testing"

	"halley/internal/event"
	"halley/internal/testkit/gitserver"
	"halley/internal/tool"
)

const patchName = "halley-" + taskID + ".patch"

func TestOnlyADenialLetsUnappliedChangesStand(t *testing.T) {
	w := newWorld(t)
	_, ours := w.share(files{"a": "0"})
	wantEqual(t, w.leftInFolders(t.Context(), taskID), "")
	put(t, ours, files{"a": "1"})
	w.applyChanges().ask() // as when the task is cancelled
	wantText(t, w.unapplied(t.Context(), taskID), "shared/notes/a")
	w.applyChanges().refuse(errDenied)
	wantEqual(t, w.unapplied(t.Context(), taskID), "")
	wantText(t, w.leftInFolders(t.Context(), taskID), "Not applied to your files: shared/notes/a.", "halley send "+taskID)
	wantText(t, w.applyChanges().refuse(tool.ErrWithdrawn), "withdrawn", "same reply")
	wantText(t, w.unapplied(t.Context(), taskID), "shared/notes/a")
	wantText(t, w.applyChanges().approve(), "Applied")
	wantEqual(t, w.unapplied(t.Context(), taskID)+w.leftInFolders(t.Context(), taskID), "")
}

func TestWhatIsNotProposedBecomesAPatchThatApplies(t *testing.T) {
	w, checkout := newWorld(t), gitserver.Checkout(t, project)
	w.prepare(event.Options{Repo: checkout})
	put(t, w.path("repo"), files{"test.log": "ignored"})
	wantEqual(t, w.unproposed(t.Context(), taskID)+w.leftInRepository(t.Context(), taskID), "")
	wantFiles(t, w.path("outputs"), files{})

	put(t, w.path("repo"), files{"orbit.py": "period = 76\r\n", "photo": "\x00\xff", "link": "->photo"})
	remove(t, w.path("repo"), "old.txt", "test.log")
	wantText(t, w.unproposed(t.Context(), taskID), "link, old.txt, orbit.py, photo", "open_pull_request")
	wantEqual(t, w.unproposed(t.Context(), taskID), "")
	wantText(t, w.leftInRepository(t.Context(), taskID), "link, old.txt, orbit.py, photo", patchName, gitserver.Git(t, checkout, "rev-parse", "--short=12", "HEAD"))
	gitserver.Git(t, checkout, "apply", "--whitespace=nowarn", w.path("outputs/"+patchName))
	remove(t, checkout, ".git")
	wantFiles(t, checkout, files{"orbit.py": "period = 76\r\n", "photo": "\x00\xff", "link": "->photo", ".gitignore": project[".gitignore"], "build/tracked": "1\n"})

	remove(t, w.path(""), "repo")
	wantText(t, w.leftInRepository(t.Context(), taskID), "could not be checked", "is gone")
}

func TestThePatchHoldsOnlyWhatTheBranchLacks(t *testing.T) {
	w := newWorld(t)
	_, clone := w.cloned(gitserver.GitHub)
	w.propose().refuse(errDenied)
	wantEqual(t, w.unproposed(t.Context(), taskID), "")
	wantText(t, w.leftInRepository(t.Context(), taskID), "orbit.py")
	w.propose().refuse(tool.ErrWithdrawn)
	wantText(t, w.unproposed(t.Context(), taskID), "orbit.py")
	wantText(t, w.propose().approve(), "/pull/1")
	wantEqual(t, w.unproposed(t.Context(), taskID)+w.leftInRepository(t.Context(), taskID), "")
	wantFiles(t, w.path("outputs"), files{})

	put(t, clone, files{"new": "n\n"})
	wantText(t, w.unproposed(t.Context(), taskID), ": new.")
	wantText(t, w.leftInRepository(t.Context(), taskID), ": new.")
}

func TestAMarkNeverReplacesASecret(t *testing.T) {
	genuine := "DEBUG=0\nTOKEN=" + secretValue + "\n"
	for _, place := range []string{"shared/notes", "repo"} {
		t.Run(place, func(t *testing.T) {
			w, content := newWorld(t), files{".env": genuine, "guide": "It shows as [secret tok].\n"}
			propose := w.propose
			if place == "repo" {
				w.prepare(event.Options{Repo: gitserver.Checkout(t, content)})
			} else {
				w.share(content)
				propose = w.applyChanges
			}
			ours := w.path(place)
			for _, name := range []string{".env", "moved.env"} {
				remove(t, ours, ".env")
				put(t, ours, files{name: "DEBUG=1\nTOKEN=[secret tok]\n"})
				c := propose()
				wantText(t, c.approve(), "Nothing was", place+"/"+name+" now has the text [secret tok]", "/workspace/originals/"+c.id+"/"+place+"/.env")
				wantFiles(t, w.path("originals/"+c.id+"/"+place), files{".env": genuine})
				if place == "repo" {
					wantText(t, w.leftInRepository(t.Context(), taskID), "Read it first: repo/"+name)
				}
				remove(t, ours, name)
			}
			// Text that only looks like a mark, or was there before, is no loss.
			put(t, ours, files{".env": strings.Replace(genuine, "=0", "=1", 1), "guide": "Here it shows as [secret tok].\n", "menu": "[secret sauce](sauce.md)\n"})
			wantText(t, propose().ask().asked.Content, "+DEBUG=1", "+[secret sauce]")
		})
	}
}

func TestTheClonesOwnExcludesCount(t *testing.T) {
	w := newWorld(t)
	server, clone := w.cloned(gitserver.Plain)
	must(t, os.WriteFile(clone+"/.git/info/exclude", []byte("\uFEFFscratch.txt\r\n/venv/\r\norbit.py\r\nkeep.log"), 0o600))
	put(t, clone, files{"scratch.txt": "x", "sub/scratch.txt": "x", "venv/lib": "x", "sub/venv/kept": "k", "keep.log": "k"})
	wantText(t, w.propose().approve(), "is on the branch")
	wantEqual(t, strings.Fields(gitserver.Git(t, server.Bare, "diff", "--name-only", "main", branch)), "[keep.log orbit.py sub/venv/kept]")
}

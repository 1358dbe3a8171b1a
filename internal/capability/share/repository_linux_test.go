package share

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"halley/internal/event"
	"halley/internal/testkit/gitserver"
)

const branch = "halley/" + taskID

var project = files{"orbit.py": "period = 75\n", "old.txt": "old\n", ".gitignore": "build/\n*.log\n!keep.log\n", "build/tracked": "1\n"}

func (w *world) propose() *call {
	return w.call("open_pull_request", `{"title": "Mend the period", "body": "It is 76 years."}`)
}

// cloned returns a server, and the task's clone with one change in it.
func (w *world) cloned(kind gitserver.Kind) (*gitserver.Server, string) {
	server := gitserver.Start(w.t, kind, gitserver.Checkout(w.t, project))
	w.prepare(event.Options{Repo: server.URL})
	put(w.t, w.path("repo"), files{"orbit.py": "period = 76\n"})
	return server, w.path("repo")
}

func TestEachForgeGetsOnePullRequestAndLaterCommits(t *testing.T) {
	for _, kind := range []gitserver.Kind{gitserver.GitHub, gitserver.GitLab, gitserver.Gitea} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t)
			server, clone := w.cloned(kind)
			c := w.propose().ask()
			wantText(t, c.asked.Summary, "Open a pull request on "+server.URL, "into main")
			wantText(t, c.asked.Content, "Mend the period", "> It is 76 years.", "-period = 75\n+period = 76")
			wantEqual(t, server.Writes(), "[]")

			put(t, clone, files{"orbit.py": "period = 77\n"})
			wantText(t, c.approve(), "/acme/comet/pull/1")
			wantEqual(t, server.Pulls(), []gitserver.Pull{{Title: "Mend the period", Body: "It is 76 years.", Head: branch, Base: "main"}})
			wantEqual(t, gitserver.Git(t, server.Bare, "show", branch+":orbit.py"), "period = 76")
			wantText(t, c.asked.Content, gitserver.Git(t, server.Bare, "rev-parse", branch))

			c = w.propose().ask()
			wantText(t, c.asked.Content, "-period = 76\n+period = 77")
			wantText(t, c.approve(), "/acme/comet/pull/1")
			wantText(t, w.propose().run(), "nothing new")
			wantEqual(t, len(server.Writes()), 3)
			wantEqual(t, gitserver.Git(t, server.Bare, "rev-list", "--count", branch), 3)
		})
	}
}

func TestACommitHasTheFilesAndNothingOfTheClonesGit(t *testing.T) {
	w, checkout := newWorld(t), gitserver.Checkout(t, project)
	must(t, os.Mkdir(checkout+"/module", 0o755))
	gitserver.Git(t, checkout, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	gitserver.Git(t, checkout, "commit", "--quiet", "--message", "Add a submodule")
	server := gitserver.Start(t, gitserver.Plain, checkout)
	w.prepare(event.Options{Repo: strings.TrimSuffix(server.URL, ".git") + "/"})
	wantText(t, w.propose().run(), "nothing to propose")

	clone, mark := w.path("repo"), t.TempDir()
	noise := make([]byte, 1_500_000) // large enough for git to push it in chunks
	_, _ = rand.Read(noise)
	put(t, clone, files{
		".git/config":    "[core]\nfsmonitor = touch " + mark + "/ran\n[filter \"x\"]\nclean = touch " + mark + "/ran\n",
		".gitattributes": "* filter=x -diff\n", "orbit.py": "period = 76\n", "build/tracked": "2\n", "build/output": "x", "a.log": "x", "keep.log": "k\n",
		":(top)odd": "o\n", "sub/.gitignore": "*\n!kept\n", "sub/kept": "k\n", "sub/junk": "x", "nested/.git/HEAD": "x", "nested/f": "f\n",
		"module/inside": "x", "link": "->" + mark, "noise": "\x00" + string(noise),
	})
	remove(t, clone, "old.txt")
	must(t, os.Chmod(clone+"/orbit.py", 0o755))
	c := w.propose().ask()
	wantText(t, c.asked.Content, "+period = 76", "mode change 100644 => 100755", "delete mode 100644 old.txt", "Bin 0 -> 1500001 bytes")
	wantText(t, c.approve(), "is on the branch "+branch, "No pull request was opened")
	wantEqual(t, strings.Fields(gitserver.Git(t, server.Bare, "ls-tree", "-r", "--name-only", branch)),
		"[.gitattributes .gitignore :(top)odd build/tracked keep.log link module nested/f noise orbit.py sub/kept]")
	wantEqual(t, gitserver.Git(t, server.Bare, "show", branch+":build/tracked"), "2")
	wantEqual(t, server.Writes(), "[git-receive-pack]")
	wantFiles(t, mark, files{})
}

func TestALostAnswerIsNeverSentAgain(t *testing.T) {
	for lost, want := range map[string]string{"/git-receive-pack": "not confirmed", "/pulls": "unknown whether"} {
		t.Run(lost[1:], func(t *testing.T) {
			w := newWorld(t)
			server, _ := w.cloned(gitserver.GitHub)
			server.Intercept(func(out http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, lost) {
					next.ServeHTTP(httptest.NewRecorder(), r)
					panic(http.ErrAbortHandler)
				}
				next.ServeHTTP(out, r)
			})
			wantText(t, w.propose().approve(), want)
			wantText(t, w.propose().approve(), "/acme/comet/pull/1")
			wantEqual(t, server.Writes(), "[git-receive-pack pulls]")
		})
	}
}

func TestWhatWouldFailIsNotPutToTheUser(t *testing.T) {
	w := newWorld(t)
	server, _ := w.cloned(gitserver.Gitea)
	wantText(t, w.call("open_pull_request", `{"title": "a\nb", "body": ""}`).run(), "one line")
	w.token = "expired"
	wantText(t, w.propose().run(), "Nothing was sent", "401", "halley secret set NAME --host "+server.Host)
	w.token = gitserver.Token
	gitserver.Git(t, server.Bare, "branch", branch, gitserver.Git(t, server.Bare, "commit-tree", "-p", "main", "-m", "Review", "main^{tree}"))
	wantText(t, w.propose().run(), "someone else has added commits")
	wantEqual(t, server.Writes(), "[]")
}

func TestAPullRequestIsFoundAmongManyOthers(t *testing.T) {
	w := newWorld(t)
	server, _ := w.cloned(gitserver.Gitea)
	server.AddPulls(gitserver.Pull{Head: "a"}, gitserver.Pull{Head: "b"}, gitserver.Pull{Head: "c"})
	wantText(t, w.propose().approve(), "/acme/comet/pull/4")
	wantText(t, w.propose().run(), "nothing new", "/acme/comet/pull/4")
}

func TestABodyGivesGitLabNoCommand(t *testing.T) {
	w := newWorld(t)
	server, _ := w.cloned(gitserver.GitLab)
	for _, body := range []string{`/merge`, `Fine.\r\n/target_branch stable\r\n`, `Fine.\n\r/Mer\rge`} {
		wantText(t, w.call("open_pull_request", `{"title": "Mend", "body": "`+body+`"}`).approve(), "for a command")
	}
	wantEqual(t, server.Writes(), "[]")
	w.call("open_pull_request", `{"title": "Mend", "body": "/usr/bin/env is used, and/or /merge"}`).ask()
}

func TestARefusedPushOpensNothing(t *testing.T) {
	w := newWorld(t)
	server, _ := w.cloned(gitserver.GitHub)
	put(t, server.Bare, files{"hooks/pre-receive": "#!/bin/sh\necho commits must be signed; exit 1\n"})
	must(t, os.Chmod(server.Bare+"/hooks/pre-receive", 0o755))
	wantText(t, w.propose().approve(), "remote rejected", "commits must be signed", "no pull request was opened")
	wantEqual(t, server.Writes(), "[git-receive-pack]")
}

func TestACheckoutGainsOnlyTheBranch(t *testing.T) {
	w, checkout := newWorld(t), gitserver.Checkout(t, project)
	gitserver.Git(t, checkout, "config", "user.name", "Nicole Lepaute")
	put(t, checkout, files{"orbit.py": "uncommitted\n", "draft": "d"})
	wantText(t, w.prepare(event.Options{Repo: checkout}), "none of their uncommitted changes")
	put(t, w.path("repo"), files{"new": "n\n"})
	c := w.propose().ask()
	wantEqual(t, gitserver.Git(t, checkout, "branch", "--format=%(refname:short)"), "main")
	wantText(t, c.approve(), "on the branch "+branch, "no origin")
	put(t, w.path("repo"), files{"newer": "n\n"})
	wantText(t, w.propose().approve(), "on the branch "+branch)
	wantEqual(t, gitserver.Git(t, checkout, "status", "--short", "--branch"), "## main\n M orbit.py\n?? draft")
	wantEqual(t, gitserver.Git(t, checkout, "log", "--format=%an", "--name-only", "main.."+branch), "Nicole Lepaute\n\nnewer\nNicole Lepaute\n\nnew")
}

func TestACheckoutsUnpushedCommitsAreShown(t *testing.T) {
	w, checkout := newWorld(t), gitserver.Checkout(t, project)
	server := gitserver.Start(t, gitserver.GitHub, checkout)
	gitserver.Git(t, checkout, "remote", "add", "origin", strings.Replace(server.URL, "://", "://nicole:password@", 1))
	gitserver.Git(t, checkout, "checkout", "--quiet", "-b", "mine")
	gitserver.Commit(t, checkout, "Jot a thought down", files{"thought": "private\n"})
	w.prepare(event.Options{Repo: checkout})
	settings, err := os.ReadFile(w.path("repo/.git/config"))
	must(t, err)
	wantText(t, string(settings), "url = "+server.URL)
	put(t, w.path("repo"), files{"new": "n\n"})

	w.token = "none"
	wantText(t, w.propose().ask().asked.Content, "No push and no pull request", "halley secret set")
	w.token = gitserver.Token
	c := w.propose().ask()
	wantText(t, c.asked.Content, "Into:       main", "Jot a thought down", "+private")
	wantText(t, c.approve(), "/acme/comet/pull/1")
}

func TestGuidanceIsQuotedHoweverItWasSaved(t *testing.T) {
	for name, content := range (files{"plain": "Run\nmake\n", "windows": "\uFEFFRun\r\nmake\r\n", "utf16": "\xff\xfeR\x00u\x00n\x00\n\x00m\x00a\x00k\x00e\x00"}) {
		t.Run(name, func(t *testing.T) {
			briefing := newWorld(t).prepare(event.Options{Repo: gitserver.Checkout(t, files{"AGENTS.md": content})})
			wantText(t, briefing, "not from the user", "\n\n> Run\n> make")
		})
	}
}

func TestWhatCannotBeClonedIsRefused(t *testing.T) {
	w, checkout, empty := newWorld(t), gitserver.Checkout(t, project), t.TempDir()
	server := gitserver.Start(t, gitserver.Plain, checkout)
	gitserver.Git(t, empty, "init", "--quiet")
	for repo, why := range (files{
		"--upload-pack=x": "https:// address", "git@" + "forge.invalid:acme/comet.git": "Try https://forge.invalid/acme/comet.git",
		strings.Replace(server.URL, "://", "://a:b@", 1): "halley secret set", server.URL + "x": "404", server.URL + "#none": "none",
		t.TempDir(): "use --share", checkout + "/build": "top folder", empty: "no commit",
	}) {
		w.wantRefused(event.Options{Repo: repo}, why)
	}
	w.limits.entries = 3
	w.wantRefused(event.Options{Repo: checkout}, "too large")
	w.limits.bytes = 300
	w.wantRefused(event.Options{Repo: server.URL}, "too much for a task")
}

func TestThePublicForgesAreKnownByName(t *testing.T) {
	for origin, want := range (files{
		"git@github.com:acme/comet.git":                 "https://api.github.com/repos/acme/comet/pulls",
		"https://acme.ghe.com/acme/comet":               "https://api.acme.ghe.com/repos/acme/comet/pulls",
		"ssh://git@GitLab.com:22/acme/space/comet.git/": "https://gitlab.com/api/v4/projects/acme%2Fspace%2Fcomet/merge_requests",
	}) {
		address, _ := webAddress(origin)
		found, err := (&remote{url: address}).findForge(t.Context()) // Without a client, nothing can be sent.
		must(t, err)
		wantEqual(t, found.Pulls, want)
	}
}

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/gitserver"
	"halley/internal/testkit/standin"
)

var (
	applyChanges    = standin.Use("apply_changes", standin.Args{})
	openPullRequest = standin.Use("open_pull_request", standin.Args{"title": "Mend the period", "body": "It is 76 years."})
	cometFiles      = map[string]string{"orbit.py": "period = 75\n", "AGENTS.md": "Count in Julian years.\n"}
)

func (u *user) makeNotes() {
	must(u.t, os.Mkdir(filepath.Join(u.Work, "notes"), 0o700))
	u.save("notes/plan.md", "first\n")
}

// wantRequestsOpened counts all that a task has ever asked.
func (u *user) wantRequestsOpened(task string, want int) {
	u.t.Helper()
	opened := 0
	must(u.t, u.Follow(u.t.Context(), task, "until_rest=true", func(line string) bool {
		if decode[logLine](u.t, line).Type == "request.opened" {
			opened++
		}
		return true
	}))
	wantEqual(u.t, "the number of requests", opened, want)
}

func TestASharedFolderChangesOnlyByConsentAndKeepsTheUsersEdit(t *testing.T) {
	u := newUser(t)
	u.makeNotes()
	model := u.useModel(llm.OpenAIChat, standin.Steps(
		bash("echo task >> shared/notes/plan.md"), say("Changed."), applyChanges,
		bash("echo task >> shared/notes/plan.md"), applyChanges, say("Merged.")))
	task := u.run(3, "run", "Add a line.", "--share", "notes:rw", "--json").result().Task
	wantText(t, "the objection", transcript(newest(model)), "only in the copy")
	u.wantFile("notes/plan.md", "first\n")

	u.save("notes/plan.md", "first\nuser\n")
	u.decideNext(task, "approve", " first\n+task")
	u.run(3, "resume", task)
	u.wantFile("notes/plan.md", "first\nuser\n")
	u.killServer()
	u.run(3, "resume", task)
	u.decideNext(task, "approve", " user\n+task")
	u.run(0, "resume", task)
	u.wantFile("notes/plan.md", "first\nuser\ntask\n")
	u.wantRequestsOpened(task, 2)
}

func TestWhatLetsASharedFolderChange(t *testing.T) {
	for flags, want := range map[string]string{
		"--share notes --mode auto":              "first\n",
		"--share notes:rw --mode read-only":      "first\n",
		"--share notes:rw --on-request deny":     "first\n",
		"--share notes:rw --allow apply_changes": "second\n",
	} {
		t.Run(flags, func(t *testing.T) {
			u := newUser(t)
			u.makeNotes()
			u.useModel(llm.OpenAIChat, standin.Steps(write("shared/notes/plan.md", "second\n"), applyChanges, say("Finished.")))
			result := u.run(0, append([]string{"run", "Rewrite the plan.", "--json"}, strings.Fields(flags)...)...).result()
			u.wantFile("notes/plan.md", want)
			wantEqual(t, "whether the user is told of a change that is left", strings.Contains(result.Reason, "shared/notes/plan.md"), want == "first\n")
		})
	}
}

func TestAQuestionAboutADiffLeavesItToBeDecided(t *testing.T) {
	u := newUser(t)
	u.makeNotes()
	u.useModel(llm.OpenAIChat, standin.Steps(bash("echo x >> shared/notes/plan.md"), applyChanges, say("It adds a line."), applyChanges, say("Applied.")))
	task := u.run(3, "run", "Add a line.", "--share", "notes:rw", "--json").result().Task
	u.run(3, "send", task, "What does this change?")
	u.decideNext(task, "approve", "+x")
	u.run(0, "resume", task)
	u.wantFile("notes/plan.md", "first\nx\n")
}

func TestARewrittenFileKeepsItsSecret(t *testing.T) {
	u := newUser(t)
	u.makeNotes()
	u.save("notes/.env", "DEBUG=0\nTOKEN=vault-token-123456\n")
	model := u.useModel(llm.OpenAIChat, standin.Steps(
		standin.Use("read", standin.Args{"path": "shared/notes/.env"}), write("shared/notes/.env", "DEBUG=1\nTOKEN=[secret tok]\n"), applyChanges,
		bash("cp originals/*/shared/notes/.env shared/notes/ && sed -i s/=0/=1/ shared/notes/.env"), applyChanges, say("Changed.")))
	set := u.command("secret", "set", "tok", "--host", "api.example.test")
	set.Stdin = strings.NewReader("vault-token-123456")
	set.ends(0)
	u.run(0, "run", "Turn debugging on.", "--share", "notes:rw", "--mode", "auto")
	wantText(t, "the refusal", transcript(newest(model)), "the real value would be lost")
	u.wantFile("notes/.env", "DEBUG=1\nTOKEN=vault-token-123456\n")
}

func TestUnproposedWorkArrivesAsAPatch(t *testing.T) {
	for mode, replies := range map[string][]standin.Reply{"ask": {say("Committed."), say("Mended.")}, "read-only": {say("Mended.")}} {
		t.Run(mode, func(t *testing.T) {
			u := newUser(t)
			checkout := gitserver.Checkout(t, cometFiles)
			u.useModel(llm.OpenAIChat, standin.Steps(append([]standin.Reply{bash("cd repo && sed -i s/75/76/ orbit.py && git commit -qam Mend")}, replies...)...))
			ran := u.run(0, "run", "Mend the period, with no pull request.", "--repo", checkout, "--mode", mode, "--out", "out")
			task := u.tasks()[0].Task
			patch := "halley-" + task + ".patch"
			wantText(t, "the answer", ran.stdout.String(), "Mended.")
			wantText(t, "the run", ran.stderr.String(), "Not delivered", patch)
			wantText(t, "the report", u.run(0, "show", task).stdout.String(), "Not delivered")
			u.wantRequestsOpened(task, 0)
			gitserver.Git(t, checkout, "apply", filepath.Join(u.Work, "out", patch))
			wantText(t, "the checkout", gitserver.Git(t, checkout, "diff"), "+period = 76")
		})
	}
}

func TestATaskThatOnlyReadsLeavesNothing(t *testing.T) {
	u := newUser(t)
	u.makeNotes()
	u.useModel(llm.OpenAIChat, standin.Steps(bash("cat shared/notes/plan.md; cd repo && git status && python3 -c 'import orbit'"), say("It is 75.")))
	result := u.run(0, "run", "What is the period?", "--repo", gitserver.Checkout(t, cometFiles), "--share", "notes", "--json").result()
	wantEqual(t, "the result", []any{result.Answer, result.Reason, len(result.Files)}, "[It is 75.  0]")
}

// useForge scripts a task that mends the comet's period, and commits as agents do.
func (u *user) useForge(later ...standin.Reply) (*gitserver.Server, *standin.Server) {
	server := gitserver.Start(u.t, gitserver.GitHub, gitserver.Checkout(u.t, cometFiles))
	steps := append([]standin.Reply{bash("cd repo && sed -i s/75/76/ orbit.py && git commit -qam Try && git status -sb"), openPullRequest}, later...)
	model := u.useModel(llm.OpenAIChat, standin.Steps(append(steps, say("Proposed."))...), fmt.Sprintf("[network]\nallow_private = [%q]", server.Host))
	return server, model
}

func (u *user) storeForgeToken(server *gitserver.Server) {
	set := u.command("secret", "set", "forge", "--host", server.Host)
	set.Stdin = strings.NewReader(gitserver.Token)
	set.ends(0)
}

func TestAPullRequestTakesExactlyOneRequest(t *testing.T) {
	u := newUser(t)
	server, model := u.useForge()
	u.run(2, "run", "Mend the period.", "--repo", server.URL).wantMessage("halley secret set NAME --host " + server.Host)
	left, _ := filepath.Glob(filepath.Join(u.Home, "tasks", "*"))
	wantEqual(t, "what a refused task leaves", []int{len(left), len(u.tasks())}, "[0 0]")

	u.storeForgeToken(server)
	task := u.run(3, "run", "Mend the period.", "--repo", server.URL, "--json").result().Task
	branch := "halley/" + task
	wantEqual(t, "the writes before consent", server.Writes(), "[]")
	u.killServer()
	u.run(3, "resume", task)
	u.decideNext(task, "approve", server.URL, branch, "Into:       main", "Mend the period", "It is 76 years.", "-period = 75\n+period = 76")
	u.run(0, "resume", task)

	u.wantRequestsOpened(task, 1)
	wantEqual(t, "the writes", server.Writes(), "[git-receive-pack pulls]")
	wantEqual(t, "the pull requests", server.Pulls(), []gitserver.Pull{{Title: "Mend the period", Body: "It is 76 years.", Head: branch, Base: "main"}})
	wantEqual(t, "the pushed file", gitserver.Git(t, server.Bare, "show", branch+":orbit.py"), "period = 76")
	seen := transcript(newest(model))
	wantText(t, "what the model read", seen, "> Count in Julian years.", "## "+branch, "/acme/comet/pull/1")
	wantText(t, "the traffic", u.run(0, "traffic", task).stdout.String(), "/git-receive-pack (with forge)", "/pulls (with forge)")
	must(t, filepath.WalkDir(u.Home, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(name); strings.Contains(string(content)+seen, gitserver.Token) {
				t.Errorf("the token is in %s, or the model saw it", name)
			}
		}
		return err
	}))
}

func TestADeniedPullRequestSendsNothing(t *testing.T) {
	u := newUser(t)
	server, _ := u.useForge()
	u.storeForgeToken(server)
	task := u.run(0, "run", "Mend the period.", "--repo", server.URL, "--on-request", "deny", "--json").result().Task
	u.wantRequestsOpened(task, 1)
	wantEqual(t, "the writes", server.Writes(), "[]")
}

func TestAKillAsAPullRequestArrivesOpensNoSecond(t *testing.T) {
	u := newUser(t)
	server, model := u.useForge(openPullRequest)
	u.storeForgeToken(server)
	arrived := make(chan struct{}, 1)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/pulls") {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	task := strings.TrimSpace(u.run(0, "run", "Mend the period.", "--repo", server.URL, "--allow", "open_pull_request", "--detach").stdout.String())
	await(t, "the pull request", arrived)
	u.killServer()
	request := u.run(3, "resume", task, "--json").result().Requests[0]
	wantEqual(t, "the request", request.Kind, "outcome")
	u.run(0, "deny", request.ID)
	u.run(0, "resume", task)
	wantText(t, "what the model read", transcript(newest(model)), "nothing new to propose", "/acme/comet/pull/1")
	wantEqual(t, "the writes", server.Writes(), "[git-receive-pack pulls]")
}

func TestARestoredTaskStillCommitsToItsCheckout(t *testing.T) {
	u := newUser(t)
	checkout := gitserver.Checkout(t, cometFiles)
	u.useModel(llm.OpenAIChat, standin.Steps(write("repo/orbit.py", "period = 76\n"), openPullRequest, say("Committed.")))
	task := u.run(3, "run", "Mend the period.", "--repo", checkout, "--json").result().Task
	u.run(0, "backup", "saved.tar.gz")
	u.run(0, "stop")
	u.run(0, "restore", "saved.tar.gz", "--replace")
	u.run(3, "resume", task)
	u.decideNext(task, "approve", "No push and no pull request", "+period = 76")
	u.run(0, "resume", task)
	wantEqual(t, "the branch's file", gitserver.Git(t, checkout, "show", "halley/"+task+":orbit.py"), "period = 76")
	wantEqual(t, "the checkout", gitserver.Git(t, checkout, "status", "--short", "--branch"), "## main")
}

func TestAGitThatIgnoresItsSettingsIsRefused(t *testing.T) {
	u := newUser(t)
	installed, err := exec.LookPath("git")
	must(t, err)
	u.save("git", "#!/bin/sh\nunset GIT_CONFIG_COUNT\nexec "+installed+` "$@"`)
	must(t, os.Chmod(filepath.Join(u.Work, "git"), 0o700))
	u.Env = append(u.Env, "PATH="+u.Work+string(os.PathListSeparator)+os.Getenv("PATH"))
	u.useModel(llm.OpenAIChat, standin.Steps(say("Finished.")))
	u.run(2, "run", "Look.", "--repo", gitserver.Checkout(t, cometFiles)).wantMessage("git 2.31 or later")
}

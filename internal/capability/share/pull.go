package share

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"halley/internal/event"
	"halley/internal/tool"
)

//go:embed open_pull_request.md
var pullDescription string

// These fit every forge.
const (
	maxTitle = 250
	maxBody  = 60_000
)

// proposedRef begins the name that keeps a proposed commit in the host's copy.
const proposedRef = "refs/halley/proposed/"

type pullArguments struct {
	Title string `json:"title" jsonschema_description:"One line, in the repository's manner"`
	Body  string `json:"body" jsonschema_description:"What changed and why, and how it was tested, in Markdown"`
}

// pullProposal is what a call put to the user. The commit's name binds its content.
type pullProposal struct {
	Where                       destination
	Branch, Commit, Title, Body string
	Summary, Content            string
}

// nothingToPropose is a result, not a failure.
type nothingToPropose string

func (n nothingToPropose) Error() string { return string(n) }

func (s *Service) pullTool() tool.Tool {
	return tool.New(tool.Spec[pullArguments]{
		Name: "open_pull_request", Description: pullDescription, Ordered: true,
		Offered:    func(options event.Options) bool { return options.Repo != "" && options.Mode != event.ReadOnly },
		Unfinished: s.unproposed, LeftBehind: s.leftInRepository,
		// Cause guards the effect itself, and all else can safely be done again.
		Effect: tool.Always[pullArguments](tool.Read),
		Run: func(ctx context.Context, call *tool.Call, arguments pullArguments) (tool.Result, error) {
			text, err := s.openPullRequest(ctx, call, arguments)
			if nothing, ok := errors.AsType[nothingToPropose](err); ok {
				return tool.Result{Text: string(nothing)}, nil
			}
			return tool.Result{Text: text}, err
		},
	})
}

func (s *Service) openPullRequest(ctx context.Context, call *tool.Call, arguments pullArguments) (string, error) {
	title, body := strings.TrimSpace(arguments.Title), strings.TrimSpace(arguments.Body)
	if title == "" || utf8.RuneCountInString(title) > maxTitle || strings.ContainsFunc(title, unicode.IsControl) {
		return "", fmt.Errorf("The title must be one line of 1 to %d characters.", maxTitle)
	}
	if len(body) > maxBody || strings.ContainsRune(body, 0) {
		return "", fmt.Errorf("The body must be text of at most %d bytes.", maxBody)
	}
	var repo repository
	if err := s.load(call.Task, repositoryRecord, &repo); err != nil {
		return "", err
	}
	proposal, err := fixed(ctx, s.blobs(call.Task), call, func() (pullProposal, error) {
		return s.proposePull(ctx, call, repo, pullProposal{Branch: repo.Branch, Title: title, Body: body})
	})
	var text string
	if err == nil {
		text, _, err = putToUser(ctx, call, "deliver", tool.Action{Summary: proposal.Summary, Content: proposal.Content}, func(ctx context.Context) (string, error) {
			return s.deliver(ctx, call, repo, proposal)
		})
	}
	_, nothing := errors.AsType[nothingToPropose](err)
	considered := err != nil && !nothing && !errors.Is(err, tool.ErrWaiting) && !errors.Is(err, tool.ErrWithdrawn)
	return text, cmp.Or(err, s.amend(call.Task, func(repo *repository) { repo.Considered = considered }))
}

// amend changes the record of a task's clone.
func (s *Service) amend(task string, change func(*repository)) error {
	var repo repository
	if err := s.load(task, repositoryRecord, &repo); err != nil {
		return err
	}
	change(&repo)
	return s.save(task, repositoryRecord, repo)
}

// noteDelivery cannot fail a call: without the note, the user only gets a patch too many.
func (s *Service) noteDelivery(task, commit string) {
	_ = s.amend(task, func(repo *repository) { repo.Delivered = commit })
}

func (s *Service) proposePull(ctx context.Context, call *tool.Call, repo repository, p pullProposal) (_ pullProposal, err error) {
	if p.Where, err = s.findDestination(ctx, call, repo); err != nil {
		return p, fmt.Errorf("Nothing was sent: %w", err)
	}
	host, to := s.hostGit(call.Task), p.Where
	if err := to.Forge.checkBody(p.Body); err != nil {
		return p, fmt.Errorf("Nothing was sent: %w", err)
	}
	if to.Tip != "" && !host.has(ctx, to.Tip) {
		return p, fmt.Errorf("Nothing was sent: someone else has added commits to %s, and Halley never overwrites those. Tell the user, who will get your changes as a patch.", p.Branch)
	}
	if to.Tip != "" {
		s.noteDelivery(call.Task, to.Tip) // The answer to its push may have been lost.
	}
	parent := cmp.Or(to.Tip, repo.Base)
	if p.Commit, err = s.commit(ctx, call.Task, repo, parent, p.Title+"\n\n"+p.Body); err != nil {
		return p, fmt.Errorf("Nothing was sent: %w", err)
	}
	rewrites, err := treeRewrites(ctx, host, parent, p.Commit)
	if err == nil {
		err = s.checkMarks(ctx, call, rewrites)
	}
	if err != nil {
		return p, fmt.Errorf("Nothing was sent: %w", err)
	}
	from := cmp.Or(to.Tip, to.Known)
	if p.Commit == parent {
		switch {
		case to.Tip == "":
			return p, nothingToPropose("There is nothing to propose: no file in /workspace/repo has changed.")
		case to.Forge.Kind == "" || to.Open != "":
			return p, nothingToPropose(strings.TrimSpace("There is nothing new to propose: the branch " + p.Branch + " has all of your changes. " + to.Open))
		}
		from = to.Known
	}
	return p, p.describe(ctx, host, repo, from)
}

// commit returns a commit of the clone's files on parent, or parent if they are
// as it has them. It leaves out the task's own history, which could hold what
// the diff does not show.
func (s *Service) commit(ctx context.Context, task string, repo repository, parent, message string) (string, error) {
	tree, err := s.snapshot(ctx, task, parent)
	if err != nil {
		return "", err
	}
	now := fmt.Sprintf("@%d +0000", s.cfg.Now().Unix())
	host := s.hostGit(task).withSettings("user.name", repo.Author, "user.email", repo.Email).withEnv("GIT_AUTHOR_DATE="+now, "GIT_COMMITTER_DATE="+now)
	if before, err := host.run(ctx, "rev-parse", parent+"^{tree}"); err != nil || before == tree {
		return parent, err
	}
	commit, err := host.feed(ctx, strings.NewReader(strings.TrimSpace(message)+"\n"), "commit-tree", "-p", parent, tree)
	if err != nil {
		return "", err
	}
	_, err = host.run(ctx, "update-ref", proposedRef+commit, commit)
	return commit, err
}

// describe words the request. from is the last commit that the receiver has.
func (p *pullProposal) describe(ctx context.Context, host git, repo repository, from string) error {
	to := p.Where
	lines := []string{"Repository: " + quoted(cmp.Or(to.URL, repo.Folder)), "Branch:     " + p.Branch}
	switch {
	case to.URL == "":
		p.Summary = fmt.Sprintf("Commit to the branch %s in %s", p.Branch, quoted(repo.Folder))
		lines = append(lines, "No push and no pull request, because "+to.Why)
	case to.Forge.Kind == "":
		p.Summary = fmt.Sprintf("Push the branch %s to %s", p.Branch, to.URL)
		lines = append(lines, "No pull request, because the server is not GitHub, GitLab or Gitea")
	case to.Open != "":
		p.Summary = "Push a commit to the pull request " + quoted(to.Open)
	default:
		p.Summary = fmt.Sprintf("Open a pull request on %s, from %s into %s", to.URL, p.Branch, quoted(to.Target))
		lines = append(lines, "Into:       "+quoted(to.Target))
	}
	lines = append(lines, fmt.Sprintf("Commit:     %s, by %s <%s>", p.Commit, repo.Author, repo.Email), "Title:      "+p.Title, "")
	if p.Body != "" {
		// The margin keeps the body from passing for the diff.
		lines = append(lines, "> "+strings.ReplaceAll(p.Body, "\n", "\n> "), "")
	}
	if from == to.Known && from != repo.Base {
		theirs, err := host.run(ctx, "log", "--format=  %h %s", from+".."+repo.Base)
		if err != nil {
			return err
		}
		lines = append(lines, "These commits of yours are not in "+quoted(to.Target)+" on the server, and go too. The diff includes them:", theirs, "")
	}
	// diff-tree runs no driver, and a bare repository's diff obeys no .gitattributes of the task's.
	files, err := host.run(ctx, "diff-tree", "-r", "-M", "--stat=120", "--summary", from, p.Commit)
	if err != nil {
		return err
	}
	diff, err := host.run(ctx, "diff-tree", "-r", "-M", "--patch", from, p.Commit)
	if err != nil {
		return err
	}
	if len(diff) > maxShownDiff {
		diff = diff[:strings.LastIndexByte(diff[:maxShownDiff], '\n')+1] + "[The rest of the diff is too long to show. It changes only files in the list above.]"
	}
	p.Content = strings.ToValidUTF8(strings.Join(append(lines, files, "", diff), "\n"), "\uFFFD")
	return nil
}

package share

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"halley/internal/tool"
)

// destination is where a task's branch goes, and how things stand there. It is
// looked up for each proposal, so that no record can be out of date.
type destination struct {
	// URL is the server's. If it is empty, the branch is made in the user's
	// checkout, and Why says for what reason.
	URL, Why string
	Forge    forge
	// Target is the branch that a pull request would be merged into.
	Target string
	// Tip is where the task's branch stands, if it exists.
	Tip string
	// Known is the newest commit of the work's history that the server has.
	Known string
	// Open is the address of the branch's pull request, if it has one.
	Open string
}

func (s *Service) findDestination(ctx context.Context, call *tool.Call, repo repository) (to destination, err error) {
	why := "it has no origin on a server"
	if repo.URL != "" {
		to, err = s.findOnServer(ctx, call, repo)
		switch {
		case repo.Folder == "" || ctx.Err() != nil || err == nil && to.Forge.Kind != "":
			return to, err
		case err != nil:
			why = "its origin cannot be used: " + err.Error()
		default:
			why = "its origin is not GitHub, GitLab or Gitea"
		}
	}
	to = destination{Why: why, Known: repo.Base}
	to.Tip, err = s.git(repo.Folder).run(ctx, "for-each-ref", "--format=%(objectname)", branchRef+repo.Branch)
	if err != nil {
		return to, fmt.Errorf("the user's repository %s cannot be read: %w", repo.Folder, err)
	}
	return to, nil
}

func (s *Service) serverAt(address string, call *tool.Call) (*remote, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	return s.remote(parsed, call.Owner, call.Task, call.ID), nil
}

func (s *Service) findOnServer(ctx context.Context, call *tool.Call, repo repository) (to destination, err error) {
	server, err := s.serverAt(repo.URL, call)
	if err != nil {
		return to, err
	}
	// A missing token shows here, before it can waste an approval.
	if err := server.greet(ctx, pushing); err != nil {
		return to, err
	}
	to = destination{URL: server.url.String(), Target: repo.BaseBranch, Known: repo.Base}
	if to.Forge, err = server.findForge(ctx); err != nil {
		return to, err
	}
	host := s.hostGit(call.Task)
	tips, defaultBranch, err := server.heads(ctx, host, repo.Branch, repo.BaseBranch)
	if err != nil {
		return to, err
	}
	if to.Tip = tips[repo.Branch]; tips[repo.BaseBranch] == "" {
		to.Target = defaultBranch
	}
	if to.Forge.Kind == "" {
		return to, nil
	}
	if to.Target == "" {
		return to, fmt.Errorf("%s has no branch to merge into", to.URL)
	}
	if to.Open, err = server.openPull(ctx, to.Forge, repo.Branch); err != nil || repo.Folder == "" {
		return to, err
	}
	// The user's checkout may have commits that the server lacks, and a push
	// would take those along.
	if _, err := server.talk(ctx, host, fetching, "fetch", "--quiet", "--no-tags", relayed, "+"+branchRef+to.Target+":refs/halley/target"); err != nil {
		return to, err
	}
	if to.Known, err = host.run(ctx, "merge-base", repo.Base, "refs/halley/target"); err != nil {
		return to, fmt.Errorf("%s shares no history with the checkout", to.URL)
	}
	return to, nil
}

// deliver sends what was approved, each part at most once.
func (s *Service) deliver(ctx context.Context, call *tool.Call, repo repository, p pullProposal) (string, error) {
	refspec := p.Commit + ":" + branchRef + p.Branch
	if p.Where.URL == "" {
		_, err := s.git(repo.Folder).run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
			s.private(call.Task, hostCopy), proposedRef+p.Commit+":"+branchRef+p.Branch)
		if err != nil {
			return "", fmt.Errorf("The branch was not changed: %w", err)
		}
		s.noteDelivery(call.Task, p.Commit)
		return fmt.Sprintf("The work is on the branch %s in %s, as commit %.12s. Nothing was pushed and no pull request was opened, because %s. Tell the user so.",
			p.Branch, repo.Folder, p.Commit, p.Where.Why), nil
	}
	server, err := s.serverAt(p.Where.URL, call)
	if err != nil {
		return "", err
	}
	if p.Commit != p.Where.Tip {
		report, err := server.talk(ctx, s.hostGit(call.Task), pushing, "push", "--porcelain", relayed, refspec)
		if _, refusal, refused := strings.Cut(report, refspec+"\t["); err != nil && refused {
			refusal, _, _ = strings.Cut(refusal, "\n")
			err = fmt.Errorf("[%s: %w", refusal, err)
		}
		if err != nil {
			return "", fmt.Errorf("The push was not confirmed and has not been sent again, and no pull request was opened: %w\nCalling open_pull_request again looks at what arrived.", err)
		}
	}
	s.noteDelivery(call.Task, p.Commit)
	pushed := fmt.Sprintf("Commit %.12s is on the branch %s of %s", p.Commit, p.Branch, p.Where.URL)
	switch {
	case p.Where.Forge.Kind == "":
		return pushed + ". No pull request was opened, because that server is not GitHub, GitLab or Gitea. Tell the user so.", nil
	case p.Where.Open != "":
		return pushed + ", and so in its pull request, whose title and text are unchanged: " + p.Where.Open, nil
	}
	address, err := server.createPull(ctx, p)
	if err != nil {
		return "", fmt.Errorf("%s, but %w", pushed, err)
	}
	return pushed + ". The pull request is open: " + address, nil
}

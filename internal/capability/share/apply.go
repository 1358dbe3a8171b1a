package share

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"halley/internal/event"
	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/tool"
)

//go:embed apply_changes.md
var applyDescription string

var errNoChanges = errors.New("There is nothing to apply: the shared folders have no new changes.")

// folderProposal is the changes that a call put to the user. Their content is
// in blobs.
type folderProposal struct {
	// Found is every difference from the base, and Due those that the originals lacked.
	Found, Due       []change
	Summary, Content string
}

func (s *Service) applyTool() tool.Tool {
	return tool.New(tool.Spec[struct{}]{
		Name: "apply_changes", Description: applyDescription, Ordered: true,
		Offered: func(options event.Options) bool {
			return options.Mode != event.ReadOnly && slices.ContainsFunc(options.Shares, func(share event.Share) bool { return share.Writable })
		},
		Unfinished: s.unapplied, LeftBehind: s.leftInFolders,
		// Cause guards the effect itself, and after a crash the call must run again to clear up.
		Effect: tool.Always[struct{}](tool.Read),
		Run: func(ctx context.Context, call *tool.Call, _ struct{}) (tool.Result, error) {
			text, err := s.apply(ctx, call)
			if errors.Is(err, errNoChanges) {
				return tool.Result{Text: err.Error()}, nil
			}
			return tool.Result{Text: text}, err
		},
	})
}

func (s *Service) inWorkspace(task string, use func(*sandbox.Workspace) error) error {
	workspace, err := sandbox.OpenWorkspace(s.cfg, task)
	if err != nil {
		return err
	}
	defer workspace.Close()
	return use(workspace)
}

func (s *Service) apply(ctx context.Context, call *tool.Call) (string, error) {
	record := &ledger{}
	if err := s.load(call.Task, foldersRecord, record); err != nil {
		return "", err
	}
	opened, err := s.openOriginals(record.Folders)
	if err != nil {
		return "", err
	}
	defer opened.close()
	proposal, err := fixed(ctx, s.blobs(call.Task), call, func() (folderProposal, error) { return s.proposeChanges(ctx, call, record, opened) })
	if err != nil {
		return "", err
	}
	exchange := swap{originals: opened, blobs: s.blobs(call.Task), staging: ".halley-" + call.Task + "-" + call.ID}
	applied := fmt.Sprintf("Applied %s to the user's files: %s.", counted(len(proposal.Due), "change"), listed(copies(record.Folders, proposal.Due)))
	// The disk tells what a crash left, so the user need not be asked.
	if record.AppliedBy == call.ID {
		return applied, exchange.clean()
	}
	if exchange.begun() {
		if err := exchange.undo(proposal.Due); err != nil {
			return "", err
		}
		return "", errors.New("Halley was interrupted while applying the changes, and has taken them all back. Call apply_changes again.")
	}
	text, denied, err := putToUser(ctx, call, "apply", tool.Action{Summary: proposal.Summary, Content: proposal.Content}, func(context.Context) (string, error) {
		return applied, s.commitChanges(call, record, exchange, proposal)
	})
	if denied {
		record.Denied = fingerprint(proposal.Found)
		err = errors.Join(err, s.save(call.Task, foldersRecord, record))
	}
	return text, err
}

func (s *Service) proposeChanges(ctx context.Context, call *tool.Call, record *ledger, opened originals) (proposal folderProposal, err error) {
	blobs := s.blobs(call.Task)
	err = s.inWorkspace(call.Task, func(workspace *sandbox.Workspace) (err error) {
		if proposal.Found, err = s.findChanges(ctx, workspace, record.Folders); err != nil {
			return err
		}
		if links := slices.DeleteFunc(slices.Clone(proposal.Found), func(c change) bool { return !c.leadsOut() }); len(links) > 0 {
			return fmt.Errorf("Nothing was applied: these links could lead out of the shared folder or into .git: %s. Remove them, and call apply_changes again.", listed(copies(record.Folders, links)))
		}
		var conflicts []change
		if proposal.Due, conflicts, err = opened.compare(proposal.Found); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return s.yield(call, record, opened, conflicts)
		}
		return keepContent(workspace, blobs, record, proposal.Due)
	})
	if err != nil {
		return proposal, err
	}
	if len(proposal.Due) == 0 {
		record.advance(proposal.Found)
		if err := s.save(call.Task, foldersRecord, record); err != nil {
			return proposal, err
		}
		return proposal, errNoChanges
	}
	if err := s.checkMarks(ctx, call, folderRewrites(record, opened, blobs, proposal.Due)); err != nil {
		return proposal, fmt.Errorf("Nothing was applied: %w", err)
	}
	var places []string
	for _, c := range proposal.Due {
		places = append(places, quoted(record.Folders[c.Folder].Path))
	}
	proposal.Summary = fmt.Sprintf("Apply %s to %s", counted(len(proposal.Due), "change"), strings.Join(slices.Compact(places), " and "))
	if proposal.Content, err = describe(record, opened, blobs, proposal.Due); err != nil {
		return proposal, err
	}
	record.Denied = ""
	return proposal, s.save(call.Task, foldersRecord, record)
}

// keepContent copies each new file to a blob.
func keepContent(workspace *sandbox.Workspace, blobs store.Blobs, record *ledger, changes []change) error {
	for _, c := range changes {
		if c.After.Kind != file || blobs.Has(c.After.Hash) {
			continue
		}
		name := path.Join(record.Folders[c.Folder].Copy, c.Name)
		hash, err := keepFile(workspace, blobs, name, c.After.Size)
		if err != nil {
			return err
		}
		if hash != c.After.Hash {
			return fmt.Errorf("Nothing was applied: %s is still being written. Wait for that to end, and call apply_changes again.", quoted(name))
		}
	}
	return nil
}

func keepFile(workspace *sandbox.Workspace, blobs store.Blobs, name string, size int64) (string, error) {
	content, err := workspace.Open(name)
	if err != nil {
		return "", err
	}
	defer content.Close()
	draft, err := blobs.Draft()
	if err != nil {
		return "", err
	}
	defer draft.Discard()
	if _, err := io.Copy(draft, io.LimitReader(content, size+1)); err != nil {
		return "", err
	}
	return draft.Keep()
}

// commitChanges is complete once the ledger is saved.
func (s *Service) commitChanges(call *tool.Call, record *ledger, exchange swap, proposal folderProposal) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	due, conflicts, err := exchange.originals.compare(proposal.Due)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return s.yield(call, record, exchange.originals, conflicts)
	}
	if err = exchange.run(due); err == nil {
		var next ledger
		if err = s.load(call.Task, foldersRecord, &next); err == nil {
			next.advance(proposal.Found)
			next.AppliedBy = call.ID
			err = s.save(call.Task, foldersRecord, next)
		}
	}
	if err == nil {
		// The changes stand, whether or not the old versions can be cleared away.
		_ = exchange.clean()
		return nil
	}
	if undoErr := exchange.undo(due); undoErr != nil {
		return fmt.Errorf("%w. %w", err, undoErr)
	}
	return fmt.Errorf("Nothing was applied, because %w. If you cannot mend that, put the changed files in outputs/ and tell the user.", err)
}

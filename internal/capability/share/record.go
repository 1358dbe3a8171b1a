package share

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"halley/internal/store"
	"halley/internal/tool"
)

// Records are gobs because a file's name is bytes, which JSON would alter.
const (
	foldersRecord    = "folders.gob"
	repositoryRecord = "repository.gob"
)

// save replaces a record at one stroke.
func (s *Service) save(task, name string, record any) error {
	target := s.private(task, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	draft, err := os.Create(target + ".draft")
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(draft).Encode(record), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

func (s *Service) load(task, name string, record any) error {
	content, err := os.ReadFile(s.private(task, name))
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(content)).Decode(record)
}

func (s *Service) blobs(task string) store.Blobs { return store.Blobs(s.cfg.Task(task).Blobs) }

// fixed returns the proposal that a call first made, so that nothing which
// happens while the user thinks can change what they approve.
func fixed[P any](ctx context.Context, blobs store.Blobs, call *tool.Call, propose func() (P, error)) (proposal P, err error) {
	if noted := call.Recall(proposalKey); noted != nil {
		var name string
		if err := json.Unmarshal(noted, &name); err != nil {
			return proposal, err
		}
		content, err := blobs.Get(name)
		if err != nil {
			return proposal, err
		}
		err = gob.NewDecoder(bytes.NewReader(content)).Decode(&proposal)
		return proposal, err
	}
	if proposal, err = propose(); err != nil {
		return proposal, err
	}
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(proposal); err != nil {
		return proposal, err
	}
	name, err := blobs.Put(content.Bytes())
	if err != nil {
		return proposal, err
	}
	return proposal, call.Record(ctx, proposalKey, json.RawMessage(`"`+name+`"`))
}

const proposalKey = "proposal"

package checkpoint

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"halley/internal/config"
	"halley/internal/sandbox"
	"halley/internal/store"
)

const (
	// maxPacked is the size above which a file gets a blob of its own.
	maxPacked = 1 << 20
	// settleTime is the coarsest step in which file systems keep time.
	settleTime = 2 * time.Second
)

// Take stores the state of a task's workspace and returns its name, which is
// empty for an empty workspace. It stores only what differs from the previous
// checkpoint. Pipes, sockets and what Halley may not read are left out.
func Take(cfg *config.Config, task, previous string) (name string, err error) {
	folders := cfg.Task(task)
	workspace, err := sandbox.OpenFolder(folders.Workspace)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil {
		defer workspace.Close()
		name, err = take(workspace, store.Blobs(folders.Blobs), previous, cfg.Storage.TaskLimit())
	}
	if err != nil {
		return "", fmt.Errorf("take a checkpoint: %w", err)
	}
	return name, nil
}

func take(workspace *sandbox.Workspace, blobs store.Blobs, previous string, limit config.Size) (string, error) {
	if isEmpty(workspace) {
		return "", nil
	}
	draft, err := blobs.Draft()
	if err != nil {
		return "", err
	}
	defer draft.Discard()
	t := &taker{workspace: workspace, blobs: blobs, previous: openPredecessor(blobs, previous), out: bufio.NewWriterSize(draft, 64<<10), limit: limit}
	defer t.previous.close()
	// A writer with a buffer keeps its first error for Flush.
	_, _ = t.out.WriteString(heading)
	if err := workspace.Survey(t.add, func(string) {}); err != nil {
		return "", err
	}
	if !t.changed && t.previous.allFound() {
		return previous, nil
	}
	if err := t.out.Flush(); err != nil {
		return "", err
	}
	return draft.Keep()
}

// isEmpty holds for a workspace with no more than every new one has.
func isEmpty(workspace *sandbox.Workspace) bool {
	return nil == workspace.Survey(func(entry sandbox.Entry, _ fs.FileInfo) error {
		if entry.Mode.IsDir() && (entry.Name == "inputs" || entry.Name == "outputs") {
			return nil
		}
		return fs.ErrExist
	}, func(string) {})
}

type taker struct {
	workspace *sandbox.Workspace
	blobs     store.Blobs
	previous  *predecessor
	out       *bufio.Writer
	// small holds the content of one small file at a time.
	small   bytes.Buffer
	changed bool
	// total is held to limit, because files with holes and hard links take far
	// more room when copied than they do in the workspace.
	total, limit config.Size
}

func (t *taker) add(entry sandbox.Entry, info fs.FileInfo) error {
	r := recordOf(entry)
	before := t.previous.find(r.Name)
	t.small.Reset()
	if entry.Mode.IsRegular() {
		if t.total += config.Size(info.Size()); t.total > t.limit || t.total < 0 {
			return fmt.Errorf("the workspace's files come to more than %s, the limit in storage.task_limit", t.limit)
		}
		var err error
		r.content, err = t.contentOf(entry.Name, info, before.content)
		if errors.Is(err, errLeftOut) {
			t.changed = true
			return nil
		}
		if err != nil {
			return err
		}
	}
	t.changed = t.changed || r.entry() != before.entry() || r.content != before.content
	if err := json.NewEncoder(t.out).Encode(r); err != nil || r.Blob != "" {
		return err
	}
	_, err := t.out.Write(t.small.Bytes())
	return err
}

var errLeftOut = errors.New("the file is gone or locked")

func (t *taker) contentOf(name string, info fs.FileInfo, before content) (content, error) {
	stamp := changeStamp(info)
	if before.Stamp != 0 && before.Stamp == stamp && before.Size == info.Size() {
		return before, nil
	}
	if time.Since(time.Unix(0, stamp)) < settleTime {
		stamp = 0
	}
	file, err := t.workspace.Open(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, sandbox.ErrNotRegular) {
		return content{}, errLeftOut
	}
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	keep := t.readSmall
	if info.Size() > maxPacked {
		keep = t.storeLarge
	}
	now, err := keep(file, info.Size())
	if now.Hash == before.Hash {
		now = before
	}
	now.Stamp = stamp
	return now, err
}

func (t *taker) readSmall(file *os.File, size int64) (content, error) {
	size, err := t.small.ReadFrom(io.LimitReader(file, size))
	sum := sha256.Sum256(t.small.Bytes())
	return content{Size: size, Hash: hex.EncodeToString(sum[:])}, err
}

// storeLarge reads a file once before it copies it, since one that was only
// touched or moved needs no copy.
func (t *taker) storeLarge(file *os.File, size int64) (content, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, io.NewSectionReader(file, 0, size))
	name := hex.EncodeToString(hash.Sum(nil))
	if err != nil || t.blobs.Has(name) {
		return content{Size: size, Hash: name, Blob: name}, err
	}
	name, size, err = t.blobs.PutFrom(io.NewSectionReader(file, 0, size))
	return content{Size: size, Hash: name, Blob: name}, err
}

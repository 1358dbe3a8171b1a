package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"halley/internal/tool"
)

const (
	// maxEditable is the size of the largest file that is held in memory.
	maxEditable = 16 << 20
	maxDiffed   = 1 << 20
	maxDiff     = 64 << 10
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"minLength=1"`
	Content string `json:"content"`
}

func (a writeArgs) where() string { return a.Path }

func write(_ context.Context, at target, args writeArgs) (tool.Result, error) {
	if strings.HasSuffix(args.Path, "/") {
		return tool.Result{}, fmt.Errorf("%s names a folder. Add the file's name", args.Path)
	}
	at.ledger.changing.Lock()
	defer at.ledger.changing.Unlock()
	before, err := at.load()
	verb := "Replaced"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		verb = "Created"
	case err != nil:
		return tool.Result{}, err
	case before.text != args.Content && at.ledger.unseenChange(at.agent, at.name, before.version):
		return tool.Result{}, fmt.Errorf("%s was not written: it has changed since you last saw it, and another agent may have made the change. Read it first, or write another file", at.name)
	}
	if err := at.save(args.Content, true); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{
		Text: fmt.Sprintf("%s %s (%s).", verb, at.name, count(len(args.Content), "byte")),
		Diff: diff(at.name, before.text, args.Content),
	}, nil
}

// snapshot is a file as it was before a change.
type snapshot struct {
	// text is only the start of a file over maxEditable.
	text    string
	size    int64
	version digest
}

func (at target) load() (snapshot, error) {
	file, err := at.files.Open(at.name)
	if err != nil {
		return snapshot{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return snapshot{}, err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(file, maxEditable)); err != nil {
		return snapshot{}, err
	}
	version, err := digestOf(strings.NewReader(text.String()), info.Size())
	return snapshot{text: text.String(), size: info.Size(), version: version}, err
}

// save writes the file. known says that the agent knows all that is now in it.
func (at target) save(text string, known bool) error {
	if _, err := at.files.WriteFile(at.name, strings.NewReader(text)); err != nil {
		return err
	}
	at.ledger.wrote(at.agent, at.name)
	if !known {
		return nil
	}
	version, err := digestOf(strings.NewReader(text), int64(len(text)))
	at.ledger.saw(at.agent, at.name, version)
	return err
}

// diff is for the user to look at, so it leaves out files that are huge or binary.
func diff(name, before, after string) string {
	if max(len(before), len(after)) > maxDiffed || strings.ContainsRune(before, 0) {
		return ""
	}
	text := udiff.Unified("a/"+name, "b/"+name, before, after)
	if len(text) > maxDiff {
		text = text[:strings.LastIndexByte(text[:maxDiff], '\n')+1] + "[The rest of the change is not shown.]\n"
	}
	return printable([]byte(text))
}

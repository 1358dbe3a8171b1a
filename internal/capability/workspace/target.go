package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"halley/internal/sandbox"
	"halley/internal/tool"
)

// target is the file or folder that a call of a file tool names.
type target struct {
	files *sandbox.Workspace
	// name is relative to the workspace and has no links.
	name   string
	agent  string
	ledger *ledger
	// room is how much text a result can have, beside a footer, without being cut.
	room int
}

type pathArgs interface{ where() string }

// onPath does what all file tools share: it finds the target, and words errors
// of the file system so that a model can act on them.
func onPath[A pathArgs](t *toolset, run func(context.Context, target, A) (tool.Result, error)) func(context.Context, *tool.Call, A) (tool.Result, error) {
	return func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		if strings.ContainsRune(args.where(), 0) {
			return tool.Result{}, errors.New("a path cannot hold a NUL character")
		}
		files, err := sandbox.OpenWorkspace(t.cfg, call.Task)
		if err != nil {
			return tool.Result{}, err
		}
		defer files.Close()
		name, err := files.Resolve(args.where())
		if errors.Is(err, sandbox.ErrOutside) || strings.HasPrefix(args.where(), "~/") {
			return tool.Result{}, fmt.Errorf("%s leads out of %s, and this tool reaches only what is in there. Use a path such as outputs/report.md, or bash", args.where(), sandbox.WorkspacePath)
		}
		if err != nil {
			return tool.Result{}, err
		}
		at := target{files: files, name: name, agent: call.Agent, ledger: t.ledgerOf(call.Task), room: maxResult}
		if call.ResultBytes > 0 {
			at.room = min(at.room, max(call.ResultBytes-footerBytes, footerBytes))
		}
		result, err := run(ctx, at, args)
		return result, at.explain(err)
	}
}

func (at target) explain(err error) error {
	switch pathErr, isPathErr := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist.%s", at.name, at.alternatives())
	case errors.Is(err, sandbox.ErrNotRegular):
		return fmt.Errorf("%s is a folder, a pipe or a socket. Name a file", at.name)
	case isPathErr:
		// The path in it may be the host's.
		return fmt.Errorf("%s: %w", at.name, pathErr.Err)
	}
	return err
}

// alternatives names the file that was probably meant, or else its neighbours.
func (at target) alternatives() string {
	base := path.Base(at.name)
	for _, folder := range []string{"inputs", "outputs", "."} {
		if _, err := at.files.Stat(path.Join(folder, base)); err == nil {
			return fmt.Sprintf(" Did you mean %s?", path.Join(folder, base))
		}
	}
	folder := path.Dir(at.name)
	entries, _ := at.files.ReadDir(folder)
	if len(entries) == 0 {
		return ""
	}
	var names []string
	for _, entry := range entries[:min(len(entries), 20)] {
		names = append(names, entryName(folder, entry))
	}
	return " Beside it: " + strings.Join(names, ", ")
}

func entryName(folder string, entry fs.DirEntry) string {
	name := printable([]byte(path.Join(folder, entry.Name())))
	if entry.IsDir() {
		return name + "/"
	}
	return name
}

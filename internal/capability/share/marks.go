package share

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"halley/internal/sandbox"
	"halley/internal/store"
	"halley/internal/tool"
)

// markStart begins what a model sees in the place of a secret.
const markStart = "[secret "

var markPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(markStart) + `[\w.-]+\]`) })

// rewrite is a changed file. Each side returns up to maxOutput bytes, or "" if
// it is no file.
type rewrite struct {
	name          string
	before, after func() (string, error)
}

type gain struct{ file, mark string }

// checkMarks refuses changes that would put a secret's mark where the user had
// its value. A mark is mere text unless a file that changes or goes held that value.
func (s *Service) checkMarks(ctx context.Context, call *tool.Call, rewrites []rewrite) error {
	gained, err := gainedMarks(rewrites)
	if err != nil || len(gained) == 0 {
		return err
	}
	heldBy := map[string]rewrite{}
	for _, r := range rewrites {
		before, err := r.before()
		if err != nil {
			return err
		}
		seen, err := call.Mask(ctx, before)
		if err != nil {
			return err
		}
		for _, mark := range addedMarks(before, seen) {
			heldBy[mark] = r
		}
	}
	for _, g := range gained {
		if holder, held := heldBy[g.mark]; held {
			return s.refuseMark(call, g, holder)
		}
	}
	return nil
}

// refuseMark hands back the user's version, since the task may have no other
// copy of the value.
func (s *Service) refuseMark(call *tool.Call, g gain, holder rewrite) error {
	theirs, err := holder.before()
	if err != nil {
		return err
	}
	why := fmt.Sprintf("%s now has the text %s. That is only how you are shown a secret, and the real value would be lost.", quoted(g.file), g.mark)
	if len(theirs) >= maxOutput { // It is only the start of the file.
		return fmt.Errorf("%s Tell the user so.", why)
	}
	aside := path.Join("originals", call.ID, holder.name)
	err = s.inWorkspace(call.Task, func(workspace *sandbox.Workspace) error {
		_, err := workspace.WriteFile(aside, strings.NewReader(theirs))
		return err
	})
	if err != nil {
		return err
	}
	return fmt.Errorf("%s The user's version is at %s. "+
		"Copy it back with cp, change only the other parts with edit or sed, and call this tool again.", why, quoted(path.Join(sandbox.WorkspacePath, aside)))
}

func gainedMarks(rewrites []rewrite) (gained []gain, err error) {
	for _, r := range rewrites {
		after, err := r.after()
		if err != nil {
			return nil, err
		}
		if !strings.Contains(after, markStart) {
			continue
		}
		before, err := r.before()
		if err != nil {
			return nil, err
		}
		for _, mark := range addedMarks(before, after) {
			gained = append(gained, gain{r.name, mark})
		}
	}
	return gained, nil
}

// addedMarks returns the marks that after has more often than before.
func addedMarks(before, after string) (added []string) {
	had := map[string]int{}
	for _, mark := range markPattern().FindAllString(before, -1) {
		had[mark]++
	}
	for _, mark := range markPattern().FindAllString(after, -1) {
		if had[mark]--; had[mark] == -1 {
			added = append(added, mark)
		}
	}
	return added
}

func noText() (string, error) { return "", nil }

func folderRewrites(record *ledger, opened originals, blobs store.Blobs, changes []change) (rewrites []rewrite) {
	side := func(s state, open func() (*os.File, error)) func() (string, error) {
		if s.Kind != file {
			return noText
		}
		return func() (string, error) {
			content, err := open()
			if err != nil {
				return "", err
			}
			defer content.Close()
			text, err := io.ReadAll(io.LimitReader(content, maxOutput))
			return string(text), err
		}
	}
	for _, c := range changes {
		rewrites = append(rewrites, rewrite{
			name:   path.Join(record.Folders[c.Folder].Copy, c.Name),
			before: side(c.Before, func() (*os.File, error) { return opened[c.Folder].tree.Open(c.Name) }),
			after:  side(c.After, func() (*os.File, error) { return blobs.Open(c.After.Hash) }),
		})
	}
	return rewrites
}

// treeRewrites has git search first, so that a file without a mark costs no process.
func treeRewrites(ctx context.Context, host git, from, to string) (rewrites []rewrite, err error) {
	found, err := host.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--text", "-G"+regexp.QuoteMeta(markStart), from, to)
	if err != nil || found == "" {
		return nil, err
	}
	marked := map[string]bool{}
	for name := range strings.SplitSeq(found, "\x00") {
		marked[name] = true
	}
	side := func(mode, blob string) func() (string, error) {
		if !strings.HasPrefix(mode, "100") {
			return noText
		}
		return func() (string, error) { return host.output(ctx, nil, "cat-file", "blob", blob) }
	}
	all, err := host.run(ctx, "diff-tree", "-r", "-z", "--raw", from, to)
	// Each change is ":MODE MODE BLOB BLOB STATUS", and then its name.
	for fields := strings.Split(all, "\x00"); len(fields) > 2; fields = fields[2:] {
		about, name := strings.Fields(strings.TrimPrefix(fields[0], ":")), fields[1]
		r := rewrite{path.Join(repoFolder, name), side(about[0], about[2]), noText}
		if marked[name] {
			r.after = side(about[1], about[3])
		}
		rewrites = append(rewrites, r)
	}
	return rewrites, err
}

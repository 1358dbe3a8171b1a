package share

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/dustin/go-humanize"

	"halley/internal/store"
)

// Past these sizes a request says what it does not show.
const (
	maxDiffedFile = 1_000_000
	maxShownDiff  = 2_000_000
)

// describe lists every change, and then shows the lines that differ.
func describe(record *ledger, opened originals, blobs store.Blobs, changes []change) (string, error) {
	var list, diffs strings.Builder
	for i, c := range changes {
		if i == 0 || changes[i-1].Folder != c.Folder {
			fmt.Fprintf(&list, "In %s:\n", quoted(record.Folders[c.Folder].Path))
		}
		remark := ""
		if c.Before.Hash != c.After.Hash {
			var lines string
			var err error
			if lines, remark, err = c.diff(opened[c.Folder], blobs, maxShownDiff-diffs.Len()); err != nil {
				return "", err
			}
			diffs.WriteString(lines)
		}
		fmt.Fprintf(&list, "  %s%s\n", c.headline(), remark)
	}
	return strings.TrimRight(list.String()+"\n"+diffs.String(), "\n"), nil
}

func (c change) headline() string {
	name := quoted(c.Name)
	switch {
	case c.Before.Kind == absent:
		return fmt.Sprintf("add     %s (%v)", name, c.After)
	case c.After.Kind == absent:
		return fmt.Sprintf("delete  %s (%v)", name, c.Before)
	case c.Before.Kind != file || c.After.Kind != file:
		return fmt.Sprintf("replace %s (%v, by %v)", name, c.Before, c.After)
	case c.Before.Mode != c.After.Mode:
		return fmt.Sprintf("change  %s (mode %03o to %03o)", name, c.Before.Mode, c.After.Mode)
	}
	return "change  " + name
}

func (s state) String() string {
	switch s.Kind {
	case folder:
		return "folder"
	case link:
		return "link to " + quoted(s.Target)
	}
	return fmt.Sprintf("%s, mode %03o", humanize.Bytes(uint64(s.Size)), s.Mode)
}

// diff returns the lines that differ, or a remark on why they are not shown.
func (c change) diff(o original, blobs store.Blobs, room int) (lines, remark string, err error) {
	unshown := func(why string) string {
		return fmt.Sprintf(" [not shown: %s; %s bytes before, %s after]", why, humanize.Comma(c.Before.Size), humanize.Comma(c.After.Size))
	}
	if max(c.Before.Size, c.After.Size) > maxDiffedFile {
		return "", unshown("a large file"), nil
	}
	oldName, before, err := c.Before.read("a/"+c.Name, func() (*os.File, error) { return o.tree.Open(c.Name) })
	if err != nil {
		return "", "", err
	}
	newName, after, err := c.After.read("b/"+c.Name, func() (*os.File, error) { return blobs.Open(c.After.Hash) })
	if err != nil {
		return "", "", err
	}
	if bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 {
		return "", unshown("binary"), nil
	}
	if lines = udiff.Unified(oldName, newName, string(before), string(after)); len(lines) > room {
		return "", unshown("the diff is too long"), nil
	}
	return strings.ToValidUTF8(lines, "\uFFFD"), "", nil
}

// read returns one side of a diff, and its label.
func (s state) read(name string, open func() (*os.File, error)) (label string, content []byte, err error) {
	if s.Kind != file {
		return "/dev/null", nil, nil
	}
	opened, err := open()
	if err != nil {
		return "", nil, err
	}
	defer opened.Close()
	content, err = io.ReadAll(io.LimitReader(opened, maxDiffedFile))
	return quoted(name), content, err
}

// quoted keeps a name from passing for more of the text around it.
func quoted(name string) string {
	if safe := strconv.Quote(name); safe[1:len(safe)-1] != name {
		return safe
	}
	return name
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

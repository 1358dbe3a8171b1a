package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"halley/internal/tool"
)

const (
	defaultLines = 2000
	maxShownLine = 8000
	maxImage     = 20 << 20
	maxListed    = 500
	// digestedBytes is how much of a file tells one version from another, beside its size.
	digestedBytes = maxEditable
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty" jsonschema:"minimum=0" jsonschema_description:"First line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"minimum=0" jsonschema_description:"Number of lines"`
}

func (a readArgs) where() string { return a.Path }

func read(ctx context.Context, at target, args readArgs) (tool.Result, error) {
	if info, err := at.files.Stat(at.name); err == nil && info.IsDir() {
		return listFolder(at)
	}
	file, err := at.files.Open(at.name)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return tool.Result{}, err
	}
	version, err := digestOf(file, info.Size())
	if err != nil {
		return tool.Result{}, err
	}
	at.ledger.saw(at.agent, at.name, version)

	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0)
	kind := http.DetectContentType(head[:n])
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return readImage(at.name, file, kind, info.Size())
	}
	lines, err := newLineReader(file)
	if errors.Is(err, errBinary) {
		return tool.Result{}, fmt.Errorf("%s is neither text nor an image that can be shown (%s, %d bytes). Use a program in bash to get at its content", at.name, kind, info.Size())
	}
	if err != nil {
		return tool.Result{}, err
	}
	text, err := numberLines(ctx, lines, max(args.Offset, 1), cmp.Or(args.Limit, defaultLines), info.Size(), at.room)
	return tool.Result{Text: text, WholeAt: at.name}, err
}

func digestOf(content io.ReaderAt, size int64) (digest, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, size)
	_, err := io.Copy(hash, io.NewSectionReader(content, 0, digestedBytes))
	return digest(hash.Sum(nil)), err
}

func numberLines(ctx context.Context, lines *lineReader, first, limit int, size int64, room int) (string, error) {
	var text strings.Builder
	var number int
	var foreign bool
	for ctx.Err() == nil {
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		if number++; number < first {
			continue
		}
		shown := clip(line, min(maxShownLine, room/2))
		if number-first >= limit || text.Len()+len(shown) > room {
			fmt.Fprintf(&text, "[There is more: the file has %d bytes. Go on with offset %d.]\n", size, number)
			break
		}
		foreign = foreign || len(line) < maxLine && !utf8.Valid(line)
		fmt.Fprintf(&text, "%d\t%s\n", number, shown)
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case number == 0:
		return "[The file is empty.]", nil
	case number < first:
		return "", fmt.Errorf("offset %d is past the end: the file has %s", first, count(number, "line"))
	case foreign:
		text.WriteString("[The file is not UTF-8, so some characters show as \uFFFD. Decode it in bash, as with `iconv -f cp1252`.]\n")
	}
	return text.String(), nil
}

func readImage(name string, file *os.File, kind string, size int64) (tool.Result, error) {
	if size > maxImage {
		return tool.Result{}, fmt.Errorf("%s has %d MB, and the limit for an image is %d MB. Make a smaller copy first", name, size>>20, maxImage>>20)
	}
	image, err := io.ReadAll(io.LimitReader(file, maxImage))
	return tool.Result{Text: fmt.Sprintf("%s (%s, %d bytes)", name, kind, size), Images: [][]byte{image}}, err
}

func listFolder(at target) (tool.Result, error) {
	entries, err := at.files.ReadDir(at.name)
	if err != nil {
		return tool.Result{}, err
	}
	if len(entries) == 0 {
		return tool.Result{Text: "[The folder is empty.]"}, nil
	}
	var text strings.Builder
	for _, entry := range entries[:min(len(entries), maxListed)] {
		text.WriteString(at.describeEntry(entry) + "\n")
	}
	if len(entries) > maxListed {
		fmt.Fprintf(&text, "[%d more. Use glob to narrow them down.]\n", len(entries)-maxListed)
	}
	return tool.Result{Text: text.String()}, nil
}

func (at target) describeEntry(entry fs.DirEntry) string {
	name := entryName(at.name, entry)
	if !entry.Type().IsRegular() {
		return name
	}
	info, err := at.files.Stat(at.name + "/" + entry.Name())
	if err != nil {
		return name
	}
	return fmt.Sprintf("%s (%d bytes)", name, info.Size())
}

package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"halley/internal/sandbox"
	"halley/internal/tool"
)

const (
	maxMatches   = 200
	maxMatchLine = 400
	// maxAlternatives bounds the braces of a pattern, whose cost multiplies.
	maxAlternatives = 4
)

// clutter are folders that a search enters only if it names them.
var clutter = []string{".git", ".halley", ".venv", "__pycache__", "node_modules"}

var errEnough = errors.New("enough found")

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"minLength=1"`
	Path    string `json:"path,omitempty" jsonschema_description:"Folder to search"`
}

func (a globArgs) where() string { return a.Path }

type grepArgs struct {
	Pattern    string `json:"pattern" jsonschema:"minLength=1"`
	Path       string `json:"path,omitempty" jsonschema_description:"File or folder to search"`
	Glob       string `json:"glob,omitempty" jsonschema_description:"Only files that match, such as *.py"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
}

func (a grepArgs) where() string { return a.Path }

// findings collects the lines of a search's result, up to a limit.
type findings struct {
	text         strings.Builder
	count, limit int
}

func (f *findings) add(line string) error {
	if f.count == f.limit || f.text.Len()+len(line) > maxResult {
		return errEnough
	}
	f.count++
	f.text.WriteString(line + "\n")
	return nil
}

func (f *findings) result(err error, nothing string) (tool.Result, error) {
	switch {
	case errors.Is(err, errEnough):
		fmt.Fprintf(&f.text, "[These are the first %d. Narrow the pattern or the path to see others.]\n", f.count)
	case err != nil:
		return tool.Result{}, err
	case f.count == 0:
		f.text.WriteString(nothing)
	}
	return tool.Result{Text: f.text.String()}, nil
}

func glob(ctx context.Context, at target, args globArgs) (tool.Result, error) {
	found := findings{limit: maxListed}
	err := at.walk(ctx, args.Pattern, func(name string, entry fs.DirEntry) error {
		return found.add(entryName(path.Dir(name), entry))
	})
	return found.result(err, "No file matches.")
}

// walk visits what matches a pattern below the target, or the target if it is a file.
func (at target) walk(ctx context.Context, pattern string, visit func(name string, entry fs.DirEntry) error) error {
	info, err := at.files.Stat(at.name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(at.name, fs.FileInfoToDirEntry(info))
	}
	if !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "{") > maxAlternatives {
		return fmt.Errorf("%q is not a valid pattern: its brackets must pair up, with at most %d pairs of braces", pattern, maxAlternatives)
	}
	pattern, fromRoot := strings.CutPrefix(pattern, sandbox.WorkspacePath+"/")
	if path.IsAbs(pattern) {
		return fmt.Errorf("%s lies outside %s, and this tool reaches only what is in there", pattern, sandbox.WorkspacePath)
	}
	if !fromRoot && !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	pattern = path.Clean(pattern)
	return at.files.Walk(at.name, func(below string, entry fs.DirEntry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains(clutter, entry.Name()) && !strings.Contains(pattern, entry.Name()) {
			return fs.SkipDir
		}
		name := path.Join(at.name, below)
		if fromRoot {
			below = name
		}
		if doublestar.MatchUnvalidated(pattern, below) {
			return visit(name, entry)
		}
		return nil
	})
}

func grep(ctx context.Context, at target, args grepArgs) (tool.Result, error) {
	if args.IgnoreCase {
		args.Pattern = "(?i)" + args.Pattern
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%w. Put a backslash before a character that is meant literally; RE2 has no lookaround or backreferences", err)
	}
	if args.Glob == "" {
		args.Glob = "*"
	}
	s := search{pattern: pattern, findings: findings{limit: maxMatches}}
	err = at.walk(ctx, args.Glob, func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() {
			return nil
		}
		return s.file(ctx, at.files, name)
	})
	result, err := s.result(err, "No line matches.\n")
	if s.passedOver > 0 {
		result.Text += fmt.Sprintf("[Not searched, or only in part: %s with binary content, lines over 1 MB or no permission to read.]\n", count(s.passedOver, "file"))
	}
	return result, err
}

type search struct {
	findings
	pattern    *regexp.Regexp
	passedOver int
}

func (s *search) file(ctx context.Context, files *sandbox.Workspace, name string) error {
	file, err := files.Open(name)
	if err == nil {
		defer file.Close()
		err = s.lines(ctx, file, name)
	}
	if err == nil || errors.Is(err, errEnough) || ctx.Err() != nil {
		return err
	}
	s.passedOver++
	return nil
}

func (s *search) lines(ctx context.Context, file io.Reader, name string) error {
	lines, err := newLineReader(file)
	for number := 1; err == nil; number++ {
		var line []byte
		if line, err = lines.next(); err != nil {
			break
		}
		if err = ctx.Err(); err == nil && s.pattern.Match(line) {
			err = s.add(fmt.Sprintf("%s:%d:%s", printable([]byte(name)), number, s.excerpt(line)))
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if lines.overlong {
		s.passedOver++
	}
	return nil
}

// excerpt is the line, or the part of a long one that has the match.
func (s *search) excerpt(line []byte) string {
	start := s.pattern.FindIndex(line)[0] - maxMatchLine/4
	if len(line) <= maxMatchLine || start <= 0 {
		return clip(line, maxMatchLine)
	}
	return "[line cut] " + clip(bytes.ToValidUTF8(line[start:min(len(line), start+2*maxMatchLine)], nil), maxMatchLine)
}

package share

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"halley/internal/sandbox"
)

// tracked lists a commit's files and folders, and marks its submodules true. It
// stops at the limits, since a small repository can unfold into a huge tree.
func tracked(ctx context.Context, host git, commit string, allowed limits) (map[string]bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	command := host.command(ctx, "ls-tree", "-r", "-t", "-l", "-z", commit)
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	names, room := map[string]bool{}, allowed
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString(0)
		if err != nil {
			return names, command.Wait()
		}
		about, name, _ := strings.Cut(strings.TrimSuffix(line, "\x00"), "\t")
		size, _ := strconv.ParseInt(about[strings.LastIndexByte(about, ' ')+1:], 10, 64) // "-" for a folder
		if names[name] = strings.Contains(about, " commit "); !room.take(0, size) {
			cancel()
			_ = command.Wait()
			return nil, fmt.Errorf("The repository is too large: a task takes at most %v.", allowed)
		}
	}
}

// snapshot stores the files of the task's clone in the host's copy, and returns
// their tree. git never opens the clone's .git: the files are copied out of the
// workspace first, leaving behind what .gitignore or .git/info/exclude names.
func (s *Service) snapshot(ctx context.Context, task, parent string) (string, error) {
	scratch, err := os.MkdirTemp(s.private(task, ""), "snapshot-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	files := filepath.Join(scratch, "files")
	if err := os.Mkdir(files, 0o700); err != nil {
		return "", err
	}
	host := s.hostGit(task).withEnv("GIT_WORK_TREE="+files, "GIT_INDEX_FILE="+filepath.Join(scratch, "index"))
	excludes := filepath.Join(scratch, "exclude")
	host = host.withSettings("core.excludesFile", excludes)
	host.dir = files
	err = s.inWorkspace(task, func(workspace *sandbox.Workspace) error {
		if err := copyExcludes(workspace, excludes); err != nil {
			return err
		}
		return s.mirror(ctx, workspace, host, parent)
	})
	if err != nil {
		return "", err
	}
	for _, step := range [][]string{{"read-tree", parent}, {"add", "--all", "--force"}} {
		if _, err := host.run(ctx, step...); err != nil {
			return "", err
		}
	}
	return host.run(ctx, "write-tree")
}

// copyExcludes fetches the clone's own rules, which are patterns and can run nothing.
func copyExcludes(workspace *sandbox.Workspace, to string) error {
	content, err := workspace.Open(path.Join(repoFolder, ".git/info/exclude"))
	if err != nil {
		return nil //nolint:nilerr // A clone starts with none.
	}
	defer content.Close()
	rules, err := io.ReadAll(io.LimitReader(content, maxDiffedFile))
	if err != nil {
		return err
	}
	return os.WriteFile(to, rules, 0o600)
}

func (s *Service) mirror(ctx context.Context, workspace *sandbox.Workspace, host git, parent string) error {
	allowed := s.limits.grown()
	known, err := tracked(ctx, host, parent, allowed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(host.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	filler := sandbox.NewFiller(root, func(string) bool { return false })
	rules, err := openIgnoreRules(ctx, host)
	if err != nil {
		return err
	}
	defer rules.close()
	// git must find a folder's rules before it is asked about anything in it.
	copyRules := func(dir string) error {
		name := path.Join(dir, ".gitignore")
		content, err := workspace.Open(path.Join(repoFolder, name))
		if err != nil {
			return nil //nolint:nilerr // Most folders have none.
		}
		defer content.Close()
		return filler.Add(sandbox.Entry{Name: name, Mode: 0o600}, io.LimitReader(content, maxDiffedFile))
	}
	if err := copyRules("."); err != nil {
		return err
	}
	room := allowed
	return surveyBelow(workspace, repoFolder, func(name string, entry sandbox.Entry, size int64) error {
		// A rule that ends in a slash matches only what git finds to be a folder.
		if entry.Mode.IsDir() {
			if err := filler.Add(folderEntry(name), nil); err != nil {
				return err
			}
		}
		submodule, isTracked := known[name]
		skip := submodule && entry.Mode.IsDir()
		if !isTracked {
			if skip, err = rules.ignore(name); err != nil {
				return err
			}
		}
		if path.Base(name) == ".gitignore" && !entry.Mode.IsDir() {
			// It now counts as any file does. If it is ignored, git has just read it.
			_ = root.Remove(name)
		}
		if skip {
			return fs.SkipDir
		}
		if !room.take(entry.Mode, size) {
			return fmt.Errorf("The repository has grown past %v. Remove what does not belong in it, or name that in .gitignore.", allowed)
		}
		if entry.Mode.IsDir() {
			return copyRules(name)
		}
		_, err := copyEntry(workspace, entry, filler, name)
		return err
	})
}

// ignoreRules asks one git process about path after path.
type ignoreRules struct {
	questions io.WriteCloser
	answers   *bufio.Reader
	wait      func() error
}

func openIgnoreRules(ctx context.Context, host git) (*ignoreRules, error) {
	command := host.withEnv("GIT_FLUSH=1").command(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	questions, inErr := command.StdinPipe()
	answers, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &ignoreRules{questions, bufio.NewReader(answers), command.Wait}, command.Start()
}

func (r *ignoreRules) ignore(name string) (bool, error) {
	// "./" keeps a leading colon from being read as pathspec magic.
	_, err := io.WriteString(r.questions, "./"+name+"\x00")
	var source, line, pattern, echo string
	for _, field := range []*string{&source, &line, &pattern, &echo} {
		if err == nil {
			*field, err = r.answers.ReadString(0)
		}
	}
	if err != nil {
		return false, fmt.Errorf("git could not tell whether %s is ignored: %w", quoted(name), err)
	}
	return pattern != "\x00" && !strings.HasPrefix(pattern, "!"), nil
}

func (r *ignoreRules) close() {
	r.questions.Close()
	_ = r.wait() // Its status only says whether anything was ignored.
}

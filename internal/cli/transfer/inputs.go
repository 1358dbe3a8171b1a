package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"halley/internal/api"
	"halley/internal/task"
)

// Inputs are the files that a message brings.
type Inputs struct {
	Uploads []task.Upload
	// LeftOut has a sentence for each entry of a folder that is not sent.
	LeftOut []string

	bytes int64
	home  fs.FileInfo
}

// Gather finds the files that paths name, each a file or a folder. Inside a
// folder it leaves out links that lead elsewhere, and Halley's home, which holds
// tokens and other tasks. Every error is a *task.InputError.
func Gather(paths []string, home string) (Inputs, error) {
	var inputs Inputs
	inputs.home, _ = os.Stat(home) // A home that does not exist is in no folder.
	sources, err := nameSources(paths)
	if err != nil {
		return Inputs{}, err
	}
	for _, source := range sources {
		if err := inputs.add(source); err != nil {
			return Inputs{}, err
		}
	}
	return inputs, nil
}

// source is a path that the user gave. Its name in the workspace is the last
// depth of its parts.
type source struct {
	given string
	parts []string
	depth int
}

func (s source) name() string { return path.Join(s.parts[len(s.parts)-s.depth:]...) }

// nameSources gives each path its own name. Where two would share one, both keep
// as many of their folders as tell them apart: 2024/sales.csv, 2025/sales.csv.
func nameSources(paths []string) ([]source, error) {
	var sources []source
	seen := map[string]bool{}
	for _, given := range paths {
		if given == "" {
			return nil, refuse("The name of a file is empty. Give the path of a file or folder.")
		}
		absolute, err := filepath.Abs(given)
		if err != nil {
			return nil, unreadable(given, err)
		}
		if !seen[absolute] {
			seen[absolute] = true
			parts := strings.Split(filepath.ToSlash(absolute[len(filepath.VolumeName(absolute)):]), "/")
			sources = append(sources, source{given: given, parts: parts, depth: 1})
		}
	}
	for {
		clashing := clashes(sources)
		if len(clashing) == 0 {
			return sources, nil
		}
		deepened := false
		for _, source := range clashing {
			if source.depth < len(source.parts) {
				source.depth++
				deepened = true
			}
		}
		if !deepened {
			return nil, refuse("%s and %s overlap. Give only one of them.", clashing[0].given, clashing[1].given)
		}
	}
}

// clashes returns the sources whose names are the same, or lie one in the other.
func clashes(sources []source) []*source {
	named := map[string]*source{}
	for i, source := range slices.Backward(sources) {
		named[source.name()] = &sources[i]
	}
	var clashing []*source
	listed := map[*source]bool{}
	for i := range sources {
		for name := sources[i].name(); name != "."; name = path.Dir(name) {
			other := named[name]
			if other == nil || other == &sources[i] {
				continue
			}
			for _, source := range []*source{other, &sources[i]} {
				if !listed[source] {
					listed[source] = true
					clashing = append(clashing, source)
				}
			}
		}
	}
	return clashing
}

func (in *Inputs) add(source source) error {
	info, err := os.Stat(source.given)
	switch {
	case err != nil:
		return unreadable(source.given, err)
	case info.IsDir():
		return in.addFolder(source)
	case !info.Mode().IsRegular():
		return refuse("%s is a pipe or a device. Save its content to a file, and give that.", source.given)
	}
	return in.addFile(source.given, source.name(), info.Size())
}

func (in *Inputs) addFolder(source source) error {
	folder, err := filepath.EvalSymlinks(source.given)
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return unreadable(source.given, err)
	}
	before := len(in.Uploads)
	err = filepath.WalkDir(folder, func(found string, _ fs.DirEntry, err error) error {
		below := strings.TrimPrefix(found, folder)
		shown := filepath.Join(source.given, below)
		if err != nil {
			return unreadable(shown, err)
		}
		info, why := in.admit(folder, found)
		switch {
		case why != "":
			in.LeftOut = append(in.LeftOut, fmt.Sprintf("Left out %s: %s.", shown, why))
			if info != nil && info.IsDir() {
				return filepath.SkipDir
			}
		case !info.IsDir():
			return in.addFile(shown, path.Join(source.name(), filepath.ToSlash(below)), info.Size())
		}
		return nil
	})
	if err == nil && len(in.Uploads) == before {
		return refuse("The folder %s holds no file that can be sent. Check that it is the right one.", source.given)
	}
	return err
}

// admit describes an entry of a folder, or says why it is not sent.
func (in *Inputs) admit(folder, entry string) (info fs.FileInfo, why string) {
	info, err := os.Lstat(entry)
	switch {
	case err != nil:
		return nil, cause(err).Error()
	case os.SameFile(info, in.home):
		return info, "it is Halley's own home"
	case info.IsDir(), info.Mode().IsRegular():
		return info, ""
	case info.Mode()&fs.ModeSymlink == 0:
		return nil, "it is not a regular file"
	}
	target, err := filepath.EvalSymlinks(entry)
	if err != nil {
		return nil, "the link leads nowhere"
	}
	if below, err := filepath.Rel(folder, target); err != nil || !filepath.IsLocal(below) {
		return nil, "the link leads out of the folder"
	}
	if info, err = os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return nil, "the link does not lead to a file"
	}
	return info, ""
}

func (in *Inputs) addFile(file, name string, size int64) error {
	in.bytes += size
	switch {
	case len(in.Uploads) == api.MaxUploadFiles:
		return refuse("That is more than %d files. Give fewer, or pack them into one archive.", api.MaxUploadFiles)
	case in.bytes > api.MaxUploadBytes:
		return refuse("With %s the files come to more than %d GB. Give fewer or smaller ones.", file, api.MaxUploadBytes>>30)
	}
	open := func() (io.ReadCloser, error) { return os.Open(file) }
	trial, err := open()
	if err != nil {
		return unreadable(file, err)
	}
	in.Uploads = append(in.Uploads, task.Upload{Name: name, Open: open})
	return trial.Close()
}

func refuse(format string, args ...any) error {
	return &task.InputError{Message: fmt.Sprintf(format, args...)}
}

func unreadable(file string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refuse("The file %s does not exist. Check the path.", file)
	}
	return refuse("Cannot read %s: %v. Give a file that you may read.", file, cause(err))
}

// cause drops the operation and the path, which the caller's sentence has.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

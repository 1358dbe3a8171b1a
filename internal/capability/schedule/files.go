package schedule

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"halley/internal/event"
	"halley/internal/sandbox"
)

// The folders of a schedule, which have the same names in a run's workspace.
const (
	inputsFolder = "inputs"
	keptFolder   = "kept"
)

// folder holds a schedule's files. They are all regular, and no command reaches them.
func (s *Service) folder(id string) string { return filepath.Join(s.Config.Home, "schedules", id) }

func (s *Service) saveInputs(id string, uploads []Upload) error {
	names := map[string]bool{}
	for _, upload := range uploads {
		if _, err := filepath.Localize(upload.Name); err != nil || upload.Name == "." || strings.ContainsAny(upload.Name, "\n\r") {
			return refuse("%q cannot be the name of a file below inputs/. Rename the file.", upload.Name)
		}
		if names[upload.Name] {
			return refuse("Two files are named %q. Rename one of them.", upload.Name)
		}
		names[upload.Name] = true
	}
	for _, upload := range uploads {
		for folder := path.Dir(upload.Name); folder != "."; folder = path.Dir(folder) {
			if names[folder] {
				return refuse("%q is the name of both a file and a folder. Rename one of them.", folder)
			}
		}
		content, err := upload.Open()
		if err == nil {
			err = errors.Join(writeSynced(filepath.Join(s.folder(id), inputsFolder, upload.Name), content, 0o600), content.Close())
		}
		if err != nil {
			return fmt.Errorf("%s could not be saved: %w", upload.Name, err)
		}
	}
	return nil
}

// writeSynced makes a new file, and folders that those who may read it may enter.
func writeSynced(name string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), mode|(mode&0o444)>>2); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// copyOut puts one of a schedule's folders into a workspace, also if it is empty.
func (s *Service) copyOut(id, folder string, workspace *sandbox.Workspace) (files []event.File, err error) {
	stored, filler := os.DirFS(s.folder(id)), workspace.Filler()
	err = fs.WalkDir(stored, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && (name != folder || !errors.Is(err, fs.ErrNotExist)):
			return err
		case err != nil || entry.IsDir():
			return filler.Add(sandbox.Entry{Name: name, Mode: fs.ModeDir | 0o755}, nil)
		}
		source, err := stored.Open(name)
		if err != nil {
			return err
		}
		defer source.Close()
		info, err := source.Stat()
		if err != nil {
			return err
		}
		files = append(files, event.File{Path: name, Size: info.Size()})
		return filler.Add(sandbox.Entry{Name: name, Mode: info.Mode().Perm() | 0o044, Modified: info.ModTime()}, source)
	})
	if err = errors.Join(err, filler.Finish()); err != nil {
		return nil, fmt.Errorf("the schedule's %s/ could not be copied: %w", folder, err)
	}
	return files, nil
}

package task

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"halley/internal/event"
	"halley/internal/sandbox"
)

// A preview saves the model a step, and must cost little in every later one.
const (
	previewedFiles = 4
	previewLines   = 5
	previewBytes   = 500
)

func (s *Service) saveUploads(task string, uploads []Upload) ([]event.File, error) {
	if len(uploads) == 0 {
		return nil, nil
	}
	names := map[string]bool{}
	for _, upload := range uploads {
		if !fs.ValidPath(upload.Name) || upload.Name == "." || strings.ContainsAny(upload.Name, "\x00\n\r") {
			return nil, &InputError{Message: fmt.Sprintf("%q cannot be the name of a file below inputs/. Rename the file.", upload.Name)}
		}
		if names[upload.Name] {
			return nil, &InputError{Message: fmt.Sprintf("Two files are named %q. Rename one of them.", upload.Name)}
		}
		names[upload.Name] = true
	}
	for name := range names {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if names[folder] {
				return nil, &InputError{Message: fmt.Sprintf("%q is the name of both a file and a folder. Rename one of them.", folder)}
			}
		}
	}
	workspace, err := sandbox.OpenWorkspace(s.cfg, task)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	files := make([]event.File, len(uploads))
	for i, upload := range uploads {
		if files[i], err = saveUpload(workspace, upload); err != nil {
			return nil, fmt.Errorf("%s could not be saved: %w", upload.Name, err)
		}
		if i >= previewedFiles {
			files[i].Preview = ""
		}
	}
	return files, nil
}

func saveUpload(workspace *sandbox.Workspace, upload Upload) (event.File, error) {
	content, err := upload.Open()
	if err != nil {
		return event.File{}, err
	}
	defer content.Close()
	buffered := bufio.NewReader(content)
	// A short file is no fault, and any other shows when it is copied.
	head, _ := buffered.Peek(previewBytes)
	file := event.File{Path: "inputs/" + upload.Name, Preview: preview(head)}
	if file.Earlier, err = keepEarlier(workspace, file.Path); err == nil {
		file.Size, err = workspace.WriteFile(file.Path, buffered)
	}
	return file, err
}

// keepEarlier copies a file that is about to be replaced, and returns where to.
func keepEarlier(workspace *sandbox.Workspace, name string) (string, error) {
	earlier, err := workspace.Open(name)
	if err != nil {
		return "", nil //nolint:nilerr // There is nothing to keep.
	}
	defer earlier.Close()
	for n := 1; ; n++ {
		kept := fmt.Sprintf("%s.old-%d%s", strings.TrimSuffix(name, path.Ext(name)), n, path.Ext(name))
		if _, err := workspace.Stat(kept); err != nil {
			_, err = workspace.WriteFile(kept, earlier)
			return kept, err
		}
	}
}

// preview is the first lines of UTF-8 text, and empty for anything else.
func preview(head []byte) string {
	for cut := 1; cut < utf8.UTFMax && len(head) > previewBytes-utf8.UTFMax && !utf8.Valid(head); cut++ {
		head = head[:len(head)-1] // The peek may have ended inside a character.
	}
	if !utf8.Valid(head) || bytes.IndexByte(head, 0) >= 0 {
		return ""
	}
	text := strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace(string(head))
	lines := strings.SplitN(text, "\n", previewLines+1)
	return strings.TrimRight(strings.Join(lines[:min(len(lines), previewLines)], "\n"), "\n")
}

package notify

import (
	"fmt"
	"io"
	"log/slog"
	"path"

	"halley/internal/checkpoint"
	"halley/internal/config"
	"halley/internal/event"
	"halley/internal/vault"
)

// file is one of a result's files. It has its content, or why it has none.
type file struct {
	Name    string `json:"name"`
	Size    int64  `json:"size,omitempty"`
	Content []byte `json:"content_base64,omitempty"`
	Omitted string `json:"omitted,omitempty"`
}

// fileName is a file's name for a header, which has no folders.
func (f file) fileName() string { return headerLine(path.Base(f.Name), 255) }

// allowance is how many files one notification carries, and their bytes in all.
type allowance struct {
	files int
	bytes int64
}

func allowanceOf(to destination) allowance {
	switch {
	case !to.files:
		return allowance{}
	case to.Channel == config.ByNtfy: // Each is a message on a phone, and ntfy.sh takes no more.
		return allowance{files: 3, bytes: 2e6}
	}
	return allowance{files: 20, bytes: 10e6}
}

// files reads a result's files from its checkpoint, and so as they were when the
// task ended, whatever it has done since. A file that cannot be had does not hold
// the answer back.
func (o *Outbox) files(task string, ended event.TaskEnded, limit allowance, masker *vault.Masker) []file {
	files := make([]file, len(ended.Files))
	left := limit
	for i, name := range ended.Files {
		f := &files[i]
		f.Name = masker.String(name)
		switch {
		case limit.files == 0:
			f.Omitted = "this destination takes no files"
		case ended.Checkpoint == "":
			f.Omitted = "no copy was kept when the task ended"
		case left.files == 0 || i >= maxListedFiles:
			f.Omitted = fmt.Sprintf("over the limit of %d files", limit.files)
		default:
			content, fits, err := o.read(task, ended.Checkpoint, name, left.bytes, masker)
			if err != nil {
				slog.Warn("a file cannot be attached", "task", task, "error", err)
				f.Omitted = "it cannot be read"
			} else if !fits {
				f.Omitted = fmt.Sprintf("over the limit of %d MB in all", limit.bytes/1e6)
			} else {
				f.Content, f.Size = content, int64(len(content))
				left.files, left.bytes = left.files-1, left.bytes-f.Size
			}
		}
	}
	return files
}

func (o *Outbox) read(task, point, name string, most int64, masker *vault.Masker) (content []byte, fits bool, err error) {
	stored, size, err := checkpoint.OpenFile(o.cfg, task, point, "outputs/"+name)
	if err != nil {
		return nil, false, err
	}
	defer stored.Close()
	if size > most {
		return nil, false, nil
	}
	// A mask may be longer than its secret.
	content, err = io.ReadAll(io.LimitReader(masker.Reader(stored), most+1))
	return content, int64(len(content)) <= most, err
}

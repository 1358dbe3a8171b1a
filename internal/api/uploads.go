package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"strings"

	"halley/internal/task"
)

// maxFormBytes leaves room for the JSON and for each part's headers.
const maxFormBytes = MaxUploadBytes + MaxJSONBytes + MaxUploadFiles*(4<<10)

type uploadsKey struct{}

func uploadsOf(ctx context.Context) []task.Upload {
	files, _ := ctx.Value(uploadsKey{}).([]task.Upload)
	return files
}

// CheckUploads refuses more files or bytes than one request may carry.
func CheckUploads(files int, bytes int64) error {
	if files > MaxUploadFiles {
		return tooLarge("That is more than %d files. Pack them into an archive.", MaxUploadFiles)
	}
	if bytes > MaxUploadBytes {
		return tooLarge("The files come to more than %d GiB. Send fewer at once, and the rest in a message to the task.", MaxUploadBytes>>30)
	}
	return nil
}

// form is a multipart body. Its files lie end to end in one spool file, so
// that no task sees a request that broke off, and memory stays flat.
type form struct {
	folder  string
	json    []byte
	hasJSON bool
	files   []task.Upload
	spool   *os.File
	size    int64
}

func (f *form) read(r *http.Request) error {
	if r.ContentLength > maxFormBytes {
		return CheckUploads(0, r.ContentLength)
	}
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	// The reader takes an end of input among a part's headers for the end of the
	// form. So the input has none, and only the closing boundary gives io.EOF.
	parts := multipart.NewReader(io.MultiReader(r.Body, strings.NewReader("\r\n"), brokenOff{}), parameters["boundary"])
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return brokenForm(err)
		}
		if err := f.add(part); err != nil {
			return err
		}
	}
}

type brokenOff struct{}

func (brokenOff) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func brokenForm(err error) error {
	return badInput("The multipart body is malformed or broke off: %.200s.", err)
}

func (f *form) add(part *multipart.Part) (err error) {
	switch name := part.FormName(); {
	case name == FilePart:
		return f.addFile(part)
	case name == JSONPart && !f.hasJSON:
		f.hasJSON = true
		f.json, err = readJSON(part)
		return err
	default:
		return badInput("The part %.80q is not expected. Send one part named %q, and a part named %q for each file.", name, JSONPart, FilePart)
	}
}

func (f *form) addFile(part *multipart.Part) error {
	// Part.FileName would drop the folders.
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	name := disposition["filename"]
	if name == "" {
		return badInput("A part named %q has no filename. With curl, write -F %s=@PATH.", FilePart, FilePart)
	}
	if err := f.openSpool(); err != nil {
		return err
	}
	start := f.size
	size, err := io.Copy(f.spool, io.LimitReader(part, MaxUploadBytes-start+1))
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return fmt.Errorf("Cannot store the upload: %w. Make room in Halley's home.", err)
	}
	if err != nil {
		return brokenForm(err)
	}
	f.size += size
	f.files = append(f.files, task.Upload{Name: name, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(f.spool, start, size)), nil
	}})
	return CheckUploads(len(f.files), f.size)
}

func (f *form) openSpool() (err error) {
	if f.spool != nil {
		return nil
	}
	if f.spool, err = os.CreateTemp(f.folder, "upload-"); err != nil {
		return fmt.Errorf("Cannot store the upload: %w.", err)
	}
	// Without a name, the file cannot outlive a crash. Windows refuses, and
	// there close removes it.
	_ = os.Remove(f.spool.Name())
	return nil
}

func (f *form) close() {
	if f.spool != nil {
		f.spool.Close()
		_ = os.Remove(f.spool.Name())
	}
}

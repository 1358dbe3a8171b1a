package client

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"sync/atomic"

	"halley/internal/api"
	"halley/internal/task"
)

// upload streams a request's files.
type upload struct {
	form *multipart.Writer
	size int64
	// fault is what was wrong with a file, as opposed to the connection.
	fault atomic.Pointer[error]
}

// attachFiles makes the request's body a form of its JSON and the files. The
// transport closes that body, which ends the goroutine that writes it.
func attachFiles(r *http.Request, json []byte, files []task.Upload) (*upload, error) {
	if err := api.CheckUploads(len(files), 0); err != nil {
		return nil, api.ProblemOf(err).Err()
	}
	body, pipe := io.Pipe()
	u := &upload{form: multipart.NewWriter(pipe)}
	r.Body, r.GetBody, r.ContentLength = body, nil, -1
	r.Header.Set("Content-Type", u.form.FormDataContentType())
	// A server that is leaving can then say so before the files are on their way.
	r.Header.Set("Expect", "100-continue")
	go func() {
		err := u.write(json, files)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			u.fault.Store(&err)
		}
		pipe.CloseWithError(err)
	}()
	return u, nil
}

// failure says which file could not be sent, if that is why a request failed.
func (u *upload) failure() error {
	if u == nil || u.fault.Load() == nil {
		return nil
	}
	return *u.fault.Load()
}

func (u *upload) write(json []byte, files []task.Upload) error {
	if err := u.form.WriteField(api.JSONPart, string(json)); err != nil {
		return err
	}
	for _, file := range files {
		err := u.writeFile(file)
		if problem, ok := errors.AsType[*api.Problem](err); ok {
			return problem.Err()
		}
		if errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		if err != nil {
			return &task.InputError{Message: fmt.Sprintf("Cannot read %q: %v. Nothing was sent.", file.Name, err)}
		}
	}
	return u.form.Close()
}

func (u *upload) writeFile(file task.Upload) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// A file that knows its size is refused before it is copied.
	if sized, ok := content.(fs.File); ok {
		if info, err := sized.Stat(); err == nil && u.size+info.Size() > api.MaxUploadBytes {
			return api.CheckUploads(0, u.size+info.Size())
		}
	}
	// CreateFormFile would not carry every name unchanged.
	part, err := u.form.CreatePart(textproto.MIMEHeader{"Content-Disposition": {
		mime.FormatMediaType("form-data", map[string]string{"name": api.FilePart, "filename": file.Name}),
	}})
	if err != nil {
		return err
	}
	size, err := io.Copy(part, io.LimitReader(content, api.MaxUploadBytes-u.size+1))
	if err != nil {
		return err
	}
	u.size += size
	return api.CheckUploads(0, u.size)
}

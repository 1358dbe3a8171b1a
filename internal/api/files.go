package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"halley/internal/sandbox"
)

const (
	filePath   = taskPath + "/files/{path...}"
	binaryType = "application/octet-stream"
)

func (a *API) addFiles() {
	route(a, huma.Operation{
		OperationID: "list-files", Method: http.MethodGet, Path: taskPath + "/files", Summary: "List the regular files in a task's workspace",
	}, a.listFiles)
	route(a, huma.Operation{
		OperationID: "get-file", Method: http.MethodGet, Path: filePath, Summary: "Download a file from a task's workspace",
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{
			binaryType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}}},
	}, a.getFile)
}

type folderInput struct {
	TaskID
	Folder string `query:"folder" doc:"Lists only what is below this folder, such as outputs."`
}

func (a *API) listFiles(ctx context.Context, user string, in *folderInput) (*reply[FileList], error) {
	folder := path.Clean(in.Folder)
	if !fs.ValidPath(folder) {
		return nil, notInWorkspace(in.Folder)
	}
	workspace, err := a.Tasks.OpenWorkspace(ctx, user, in.ID)
	if err != nil {
		return nil, naming("task", in.ID, err)
	}
	defer workspace.Close()
	names, err := workspace.Files(folder)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	files := []File{}
	for _, name := range names {
		name = path.Join(folder, name)
		// A running task may have removed the file since.
		if info, err := workspace.Stat(name); err == nil {
			files = append(files, File{Path: name, Size: info.Size(), Modified: info.ModTime().UTC()})
		}
	}
	return &reply[FileList]{FileList{Files: files}}, nil
}

type fileInput struct {
	TaskID
	Path string `path:"path" doc:"Relative to the workspace, such as outputs/report.md."`
}

func (a *API) getFile(ctx context.Context, user string, in *fileInput) (*huma.StreamResponse, error) {
	if !fs.ValidPath(asListed(in.Path)) {
		return nil, notInWorkspace(in.Path)
	}
	workspace, err := a.Tasks.OpenWorkspace(ctx, user, in.ID)
	if err != nil {
		return nil, naming("task", in.ID, err)
	}
	defer workspace.Close()
	file, err := openListed(workspace, in.Path)
	if err != nil {
		return nil, unreadable(in.Path, err)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer file.Close()
		r, w := humago.Unwrap(ctx)
		// A model wrote the file, so a browser must save it and never run it.
		w.Header().Set("Content-Type", binaryType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(in.Path)}))
		http.ServeContent(w, r, "", time.Time{}, file)
	}}, nil
}

// openListed also opens a file whose name is not UTF-8, as from an old archive,
// by the name that a JSON list gives it.
func openListed(workspace *sandbox.Workspace, name string) (*os.File, error) {
	file, err := workspace.Open(name)
	damage := strings.IndexRune(name, utf8.RuneError)
	if !errors.Is(err, fs.ErrNotExist) || damage < 0 {
		return file, err
	}
	folder := path.Dir(name[:damage])
	others, _ := workspace.Files(folder)
	for _, other := range others {
		if other = path.Join(folder, other); asListed(other) == name {
			return workspace.Open(other)
		}
	}
	return nil, err
}

// asListed replaces each byte that is not UTF-8, as encoding/json does.
func asListed(name string) string { return string([]rune(name)) }

func notInWorkspace(name string) *Problem {
	return badInput("%.200q is not a path in the workspace. Give one such as outputs/report.md.", name)
}

// unreadable keeps the cause, and drops the path on the host that comes with it.
func unreadable(name string, err error) *Problem {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	}
	return newProblem(http.StatusNotFound, CodeNotFound, fmt.Sprintf("Cannot read %.200q in the workspace: %v.", name, err))
}

package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"halley/internal/api"
	"halley/internal/task"
)

// Files lists the regular files below a folder of a task's workspace, such as
// "outputs". Their paths are relative to the workspace ("outputs/report.md").
// A model chose them, so write them to disk only through an os.Root.
func (c *Client) Files(ctx context.Context, id, folder string) ([]api.File, error) {
	var list api.FileList
	err := c.callTask(ctx, id, request{method: http.MethodGet, path: "/files?folder=" + url.QueryEscape(folder)}, &list)
	return list.Files, err
}

// Download opens the file at a path such as Files gives. The caller closes it.
func (c *Client) Download(ctx context.Context, id, path string) (io.ReadCloser, error) {
	route, err := resourcePath("task", id)
	if err != nil {
		return nil, err
	}
	route += "/files"
	for name := range strings.SplitSeq(path, "/") {
		if slices.Contains([]string{"", ".", ".."}, name) {
			return nil, &task.InputError{Message: fmt.Sprintf("%q is not a path in the workspace. Give one such as outputs/report.md.", path)}
		}
		route += "/" + url.PathEscape(name)
	}
	response, err := c.send(ctx, request{method: http.MethodGet, path: route}) //nolint:bodyclose // The caller does.
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

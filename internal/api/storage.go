package api

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/config"
	"halley/internal/task"
)

const gzipType = "application/gzip"

// Storage is what the API asks of backups and pruning.
type Storage interface {
	Backup(ctx context.Context, withKey bool) (write func(io.Writer) error, err error)
	Prune(ctx context.Context, owner string, age time.Duration, dryRun bool) ([]task.Pruned, error)
}

// BackupOrder says what a backup is to hold.
type BackupOrder struct {
	WithKey bool `json:"with_key,omitempty" doc:"Puts the vault's key in it. Only over the home's socket."`
}

// PruneOrder says which tasks to remove.
type PruneOrder struct {
	OlderThan string `json:"older_than" doc:"How long ago they ended, such as 12h, 90d or 8w."`
	DryRun    bool   `json:"dry_run,omitempty" doc:"Lists them, and removes nothing."`
}

// PrunedList is the tasks that were removed, or in a dry run would be.
type PrunedList struct {
	Tasks  []task.Pruned `json:"tasks"`
	DryRun bool          `json:"dry_run"`
}

func (a *API) addStorage() {
	route(a, withJSON(huma.Operation{
		OperationID: "make-backup", Method: http.MethodPost, Path: Prefix + "/backup", Summary: "Download a backup of all state",
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{
			gzipType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}}},
	}), a.makeBackup)
	route(a, withJSON(huma.Operation{
		OperationID: "prune-tasks", Method: http.MethodPost, Path: Prefix + "/prune", Summary: "Delete the tasks that ended long ago",
	}), a.prune)
}

func (a *API) makeBackup(ctx context.Context, _ string, in *struct{ Body *BackupOrder }) (*huma.StreamResponse, error) {
	withKey := in.Body != nil && in.Body.WithKey
	// A token must not be enough to read the vault.
	if _, onSocket := ctx.Value(http.LocalAddrContextKey).(*net.UnixAddr); withKey && !onSocket {
		return nil, badInput("The vault's key is not sent over TCP. Run `halley backup --with-key` on the server's machine.")
	}
	write, err := a.Storage.Backup(ctx, withKey)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", gzipType)
		if err := write(response.BodyWriter()); err != nil {
			slog.ErrorContext(ctx, "a backup failed", "error", err)
			// Only a broken response tells every client not to rely on what it has.
			panic(http.ErrAbortHandler)
		}
	}}, nil
}

func (a *API) prune(ctx context.Context, user string, in *struct{ Body PruneOrder }) (*reply[PrunedList], error) {
	age, err := config.ParseAge(in.Body.OlderThan)
	if err != nil {
		return nil, badInput("older_than is not an age: %v.", err)
	}
	tasks, err := a.Storage.Prune(ctx, user, age, in.Body.DryRun)
	return &reply[PrunedList]{PrunedList{Tasks: tasks, DryRun: in.Body.DryRun}}, err
}

package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"halley/internal/auth"
	"halley/internal/event"
	"halley/internal/router"
	"halley/internal/sandbox"
	"halley/internal/task"
)

// Tasks is what the API asks of *task.Service.
type Tasks interface {
	Create(ctx context.Context, owner string, spec task.Spec) (string, error)
	Get(ctx context.Context, owner, id string) (task.Result, error)
	List(ctx context.Context, owner string, limit int) ([]task.Summary, error)
	Follow(ctx context.Context, owner, id string, after int64, untilRest bool, emit func(task.Update) error) error
	Send(ctx context.Context, owner, id string, message task.Message) error
	Pause(ctx context.Context, owner, id string) error
	Resume(ctx context.Context, owner, id string, change event.TaskResumed) error
	Cancel(ctx context.Context, owner, id string) error
	Remove(ctx context.Context, owner, id string) error
	Fork(ctx context.Context, owner, id string, turn int) (string, error)
	Requests(ctx context.Context, owner string) ([]task.Request, error)
	Settle(ctx context.Context, owner string, settled event.RequestSettled) (string, error)
	Grants(ctx context.Context, owner string) ([]task.Grant, error)
	Grant(ctx context.Context, owner, text, taskID string) (task.Grant, error)
	Revoke(ctx context.Context, owner, id string) error
	OpenWorkspace(ctx context.Context, owner, id string) (*sandbox.Workspace, error)
}

// Models is what the API asks of *router.Router.
type Models interface {
	Models(ctx context.Context) (router.Listing, error)
}

// Server is the process in which the API runs.
type Server interface {
	Info(ctx context.Context) ServerInfo
	// Leaving is closed when the server begins to shut down.
	Leaving() <-chan struct{}
	// Farewell is then EndStopped or EndReconnect.
	Farewell() string
}

// Options are the parts that the API serves.
type Options struct {
	Tasks         Tasks
	Models        Models
	Secrets       Secrets
	Traffic       Traffic
	Schedules     Schedules
	Notifications Notifications
	Storage       Storage
	Server        Server
	// Spool is a folder for uploads on their way to a workspace.
	Spool string
}

// API holds the routes.
type API struct {
	Options
	mux  *http.ServeMux
	huma huma.API
}

// New lays out the routes.
func New(options Options) *API {
	a := &API{Options: options, mux: http.NewServeMux()}
	a.huma = humago.New(a.mux, humaConfig())
	a.addTasks()
	a.addMessages()
	a.addEvents()
	a.addFiles()
	a.addRequests()
	a.addModels()
	a.addGrants()
	a.addSecrets()
	a.addTraffic()
	a.addSchedules()
	a.addNotifications()
	a.addStorage()
	a.addServer()
	a.addDocument()
	return a
}

// hooksPath begins the routes of webhooks, which check a signature and not a token.
const hooksPath = Prefix + "/hooks"

// Handler serves the routes to those whom check admits, and /healthz and the
// webhooks to all.
func (a *API) Handler(check auth.Check) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		w.Header().Set("Cache-Control", "no-store")
		user, ok := check(r)
		if !ok && r.URL.Path != healthPath && !strings.HasPrefix(r.URL.EscapedPath(), hooksPath+"/") {
			w.Header().Set("WWW-Authenticate", `Bearer realm="halley"`)
			newProblem(http.StatusUnauthorized, CodeUnauthorized,
				"Send the header `Authorization: Bearer TOKEN`. The token is the server's HALLEY_TOKEN, or else in the file `token` in its home.").Write(w)
			return
		}
		if _, pattern := a.mux.Handler(r); pattern == "" {
			w = &unrouted{ResponseWriter: w}
		}
		a.mux.ServeHTTP(w, r.WithContext(auth.WithUser(r.Context(), user)))
	})
}

// unrouted puts a Problem in the place of the mux's plain refusal.
type unrouted struct{ http.ResponseWriter }

func (u *unrouted) WriteHeader(status int) {
	if status == http.StatusMethodNotAllowed {
		newProblem(status, CodeNoRoute, "This path takes only "+u.Header().Get("Allow")+".").Write(u.ResponseWriter)
		return
	}
	newProblem(http.StatusNotFound, CodeNoRoute, "There is no such route. "+documentPath+" lists them.").Write(u.ResponseWriter)
}

func (u *unrouted) Write(text []byte) (int, error) { return len(text), nil }

// route adds an operation whose errors, of whatever type, reach the caller as
// a Problem.
func route[In, Out any](a *API, op huma.Operation, handle func(ctx context.Context, user string, in *In) (*Out, error)) {
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	op.Responses["default"] = &huma.Response{
		Description: "A refusal or a failure.",
		Content:     map[string]*huma.MediaType{problemType: {Schema: schemaOf[Problem](a)}},
	}
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, auth.User(ctx), in)
		if err != nil {
			return nil, report(ctx, err)
		}
		return out, nil
	})
}

// reply is an output that is only a JSON body.
type reply[Body any] struct{ Body Body }

// nothing is an input without parameters, or an output without a body.
type nothing struct{}

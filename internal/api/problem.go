package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"halley/internal/config"
	"halley/internal/router"
	"halley/internal/task"
)

const problemType = "application/problem+json"

// The codes of a Problem.
const (
	CodeBadInput     = "bad_input"
	CodeBadSettings  = "bad_settings"
	CodeConflict     = "conflict"
	CodeInternal     = "internal"
	CodeNoModel      = "no_model"
	CodeNoRoute      = "no_route"
	CodeNotFound     = "not_found"
	CodeTooLarge     = "too_large"
	CodeUnauthorized = "unauthorized"
	// CodeLeaving means that nothing was done, so the request can be sent again.
	CodeLeaving = "leaving"
)

// Problem is the body of every error, in the form of RFC 9457.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Code   string `json:"code" doc:"The kind of problem, for programs."`
	Detail string `json:"detail" doc:"What went wrong and what to do, for people."`
}

func newProblem(status int, code, detail string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Code: code, Detail: detail}
}

func badInput(format string, args ...any) *Problem {
	return newProblem(http.StatusBadRequest, CodeBadInput, fmt.Sprintf(format, args...))
}

// Leaving is the refusal of a server that is shutting down.
func Leaving() *Problem {
	return newProblem(http.StatusServiceUnavailable, CodeLeaving, "The server is shutting down and did nothing. Send the request again when one runs.")
}

// ProblemOf gives an error the status and code of its type.
func ProblemOf(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if input, ok := errors.AsType[*task.InputError](err); ok {
		return newProblem(http.StatusUnprocessableEntity, CodeBadInput, input.Message)
	}
	if conflict, ok := errors.AsType[*task.ConflictError](err); ok {
		return newProblem(http.StatusConflict, CodeConflict, conflict.Message)
	}
	if settings, ok := errors.AsType[*config.Error](err); ok {
		return newProblem(http.StatusUnprocessableEntity, CodeBadSettings, settings.Message)
	}
	if noModel, ok := errors.AsType[*router.NoModelError](err); ok {
		return newProblem(http.StatusConflict, CodeNoModel, noModel.Message)
	}
	if errors.Is(err, task.ErrNotFound) {
		return newProblem(http.StatusNotFound, CodeNotFound, err.Error())
	}
	return newProblem(http.StatusInternalServerError, CodeInternal, err.Error())
}

// Err undoes ProblemOf: it returns an error of the type that the code stands for.
func (p *Problem) Err() error {
	switch p.Code {
	case CodeBadInput, CodeTooLarge:
		return &task.InputError{Message: p.Detail}
	case CodeConflict:
		return &task.ConflictError{Message: p.Detail}
	case CodeBadSettings:
		return &config.Error{Message: p.Detail}
	case CodeNoModel:
		return &router.NoModelError{Message: p.Detail}
	default:
		return p
	}
}

func (p *Problem) Error() string { return p.Detail }

// Is matches task.ErrNotFound, which has no message of its own to carry.
func (p *Problem) Is(target error) bool { return p.Code == CodeNotFound && target == task.ErrNotFound }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return problemType }

// Write sends the problem as a whole response.
func (p *Problem) Write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}

// report is ProblemOf, and logs what is no fault of the caller's.
func report(ctx context.Context, err error) *Problem {
	problem := ProblemOf(err)
	if problem.Code == CodeInternal && ctx.Err() == nil {
		slog.ErrorContext(ctx, "a request failed", "error", err)
	}
	return problem
}

// naming makes task.ErrNotFound say what was looked for.
func naming(kind, id string, err error) error {
	if !errors.Is(err, task.ErrNotFound) {
		return err
	}
	return newProblem(http.StatusNotFound, CodeNotFound, fmt.Sprintf("There is no %s %.80q. %s", kind, id, map[string]string{
		"task":         "`halley tasks` lists the tasks.",
		"schedule":     "`halley schedule list` lists the schedules.",
		"notification": "`halley notify list` lists them.",
		"request":      "`halley requests` lists the open requests.",
		"grant":        "`halley grant list` lists the grants.",
		"secret":       "`halley secret list` lists the secrets.",
	}[kind]))
}

// restateRefusal turns huma's own errors into a Problem, which does not echo
// the whole of a bad value.
func restateRefusal(_ huma.Context, _ string, body any) (any, error) {
	refusal, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	if len(refusal.Errors) == 0 {
		return newProblem(refusal.Status, CodeBadInput, "The request is not valid: "+refusal.Detail+"."), nil
	}
	const mostFaults = 5
	var faults []string
	for _, fault := range refusal.Errors[:min(len(refusal.Errors), mostFaults)] {
		faults = append(faults, fmt.Sprintf("%.100s: %.200s", fault.Location, fault.Message))
	}
	return newProblem(refusal.Status, CodeBadInput, "The request is not valid. "+strings.Join(faults, "; ")+"."), nil
}

package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"halley/internal/egress"
	"halley/internal/sandbox"
	"halley/internal/tool"
)

const (
	unsentKey = "unsent"
	// sendLimit bounds an approved request with its response.
	sendLimit = 10 * time.Minute
	// maxQuoted is how much of a response a result has, and maxResponse how much its file.
	maxQuoted   = 8000
	maxResponse = 256 << 20
)

// pending is a call's result while requests of its command are before the user.
// It is stored, so that the call goes on without running the command again.
type pending struct {
	Text     string          `json:"text"`
	Failed   bool            `json:"failed,omitempty"`
	Requests []egress.Unsent `json:"requests"`
	// Job names the command, which may still be running.
	Job string `json:"job"`
}

func originOf(call *tool.Call) egress.Origin {
	return egress.Origin{Owner: call.Owner, Task: call.Task, Call: call.ID}
}

// resuming sends a call that has stored its result straight to its requests.
func resuming[A any](t *toolset, run func(context.Context, *tool.Call, A) (tool.Result, error)) func(context.Context, *tool.Call, A) (tool.Result, error) {
	return func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		stored := call.Recall(unsentKey)
		if stored == nil {
			return run(ctx, call, args)
		}
		var waiting pending
		if err := json.Unmarshal(stored, &waiting); err != nil {
			return tool.Result{}, err
		}
		return t.settle(ctx, call, waiting)
	}
}

// withUnsent puts the requests that a job could not send to the user, and adds
// what came of them to its result.
func (t *toolset) withUnsent(ctx context.Context, call *tool.Call, j *job, result tool.Result) (tool.Result, error) {
	waiting := pending{Text: result.Text, Failed: result.Failed, Requests: j.network.TakeUnsent(), Job: j.id}
	if len(waiting.Requests) == 0 {
		return result, nil
	}
	stored, err := json.Marshal(waiting)
	if err != nil {
		return tool.Result{}, err
	}
	if err := call.Record(ctx, unsentKey, stored); err != nil {
		return tool.Result{}, err
	}
	return t.settle(ctx, call, waiting)
}

// settle sends the requests in their order, up to the first that does not go
// through. The command made the later ones without knowing that.
func (t *toolset) settle(ctx context.Context, call *tool.Call, waiting pending) (tool.Result, error) {
	// The command's log lacks the responses, so it is not the whole of this result.
	result := tool.Result{Text: waiting.Text, Failed: waiting.Failed}
	say := func(text string) {
		result.Text = strings.TrimLeft(strings.TrimRight(result.Text, "\n")+"\n\n"+text, "\n")
	}
	actions := make([]tool.Action, len(waiting.Requests))
	for i, request := range waiting.Requests {
		var err error
		if actions[i], err = t.proxy.Describe(call.Task, request); err != nil {
			return tool.Result{}, fmt.Errorf("%s: %w, so the command's remaining requests were dropped", request.Summary(), err)
		}
	}
	// Nothing can be sent from the first that needs a grant on, as that one is not.
	sendable := slices.IndexFunc(waiting.Requests, func(u egress.Unsent) bool { return u.NeedsGrant })
	if sendable < 0 {
		sendable = len(actions)
	}
	var dropped []egress.Unsent
	stopped := false
	for i, request := range waiting.Requests {
		var text string
		var err error
		switch {
		case stopped || i > sendable && !request.NeedsGrant:
			dropped = append(dropped, request)
			continue
		case request.NeedsGrant:
			text = fmt.Sprintf("[%s: the user allows this, but it has not been sent. Run that part of the command again.]", request.Summary())
			err = call.AskGrant(ctx, fmt.Sprint(i+1), actions[i])
		default:
			text, err = call.CauseInTurn(ctx, actions[:sendable], i, func(ctx context.Context) (string, error) { return t.send(ctx, call, i, request) })
			text, stopped = sentNote(request)+text, !tookEffect(text)
		}
		if errors.Is(err, tool.ErrWaiting) || err != nil && ctx.Err() != nil {
			return tool.Result{}, err
		}
		if err != nil {
			result.Failed, stopped, text = true, true, fmt.Sprintf("[%s: %v]", request.Summary(), err)
		}
		say(text)
	}
	if dropped = append(dropped, t.release(jobKey{call.Task, waiting.Job}, stopped || sendable < len(actions))...); len(dropped) > 0 {
		result.Failed = true
		say("[These later requests were dropped unsent, since they may depend on that:")
		for _, request := range dropped {
			result.Text += "\n- " + request.Summary()
		}
		result.Text += "]"
	}
	return result, nil
}

// release lets a command that still runs write again or, if halt is set, stops
// that for good. It returns the requests that are dropped by that.
func (t *toolset) release(key jobKey, halt bool) []egress.Unsent {
	t.mu.Lock()
	j := t.jobs[key]
	t.mu.Unlock()
	switch {
	case j == nil:
	case halt:
		defer t.dropIfDone(key, j)
		return j.network.Halt()
	default:
		j.network.Proceed()
	}
	return nil
}

func (t *toolset) send(ctx context.Context, call *tool.Call, n int, request egress.Unsent) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	var notes string
	response, err := t.proxy.Send(ctx, originOf(call), request, func(note string) { notes += "\n" + networkNote(note) })
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text := t.quote(call.Task, fmt.Sprintf(".halley/responses/%s-%d", call.ID, n+1), response)
	return text + notes, nil
}

// tookEffect reads the status from a quoted response, which is all that outlasts
// a restart. Of the redirects, only 303 says that the work is done.
func tookEffect(quoted string) bool {
	return strings.HasPrefix(quoted, "HTTP 2") || strings.HasPrefix(quoted, "HTTP 303")
}

func sentNote(request egress.Unsent) string {
	repeats := ""
	if request.Repeats > 0 {
		repeats = fmt.Sprintf(" (the command tried it %d times)", request.Repeats+1)
	}
	return fmt.Sprintf("[%s: sent once with the user's consent%s. Do not send it again. The response:]\n", request.Summary(), repeats)
}

// quote words a response for a model. A body that is long or no text goes to a file.
func (t *toolset) quote(task, name string, response *http.Response) string {
	var text strings.Builder
	fmt.Fprintf(&text, "HTTP %d %s\n", response.StatusCode, http.StatusText(response.StatusCode))
	for _, header := range []string{"Content-Type", "Content-Encoding", "Location", "Retry-After"} {
		if value := response.Header.Get(header); value != "" {
			fmt.Fprintf(&text, "%s: %s\n", header, clip([]byte(value), 2000))
		}
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, maxQuoted+1))
	isText := !bytes.ContainsRune(start, 0) && (utf8.Valid(start) || len(start) > maxQuoted && strings.HasPrefix(http.DetectContentType(start), "text/"))
	if isText && len(start) > 0 {
		text.WriteString("\n" + printable(start))
	}
	if err == nil && (!isText || len(start) > maxQuoted) {
		if err = t.keepResponse(task, name, io.MultiReader(bytes.NewReader(start), http.MaxBytesReader(nil, response.Body, maxResponse))); err == nil {
			fmt.Fprintf(&text, "\n[The whole body is in %s.]", name)
		}
	}
	if err != nil {
		fmt.Fprintf(&text, "\n[The rest of the body was lost: %v.]", err)
	}
	return text.String()
}

func (t *toolset) keepResponse(task, name string, body io.Reader) error {
	files, err := sandbox.OpenWorkspace(t.cfg, task)
	if err != nil {
		return err
	}
	defer files.Close()
	_, err = files.WriteFile(name, body)
	return err
}

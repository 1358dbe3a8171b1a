package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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
	waiting := pending{Text: result.Text, Failed: result.Failed, Requests: j.network.TakeUnsent()}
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

// settle takes the requests one at a time, so that they leave in their order.
func (t *toolset) settle(ctx context.Context, call *tool.Call, waiting pending) (tool.Result, error) {
	// The command's log lacks the responses, so it is not the whole of this result.
	result := tool.Result{Text: waiting.Text, Failed: waiting.Failed}
	for i, request := range waiting.Requests {
		text, err := t.settleOne(ctx, call, fmt.Sprint(i+1), request)
		if errors.Is(err, tool.ErrWaiting) || err != nil && ctx.Err() != nil {
			return tool.Result{}, err
		}
		if err != nil {
			result.Failed, text = true, fmt.Sprintf("[%s: %v]", request.Summary(), err)
		}
		result.Text = strings.TrimLeft(strings.TrimRight(result.Text, "\n")+"\n\n"+text, "\n")
	}
	return result, nil
}

func (t *toolset) settleOne(ctx context.Context, call *tool.Call, key string, request egress.Unsent) (string, error) {
	action, err := t.proxy.Describe(call.Task, request)
	if err != nil {
		return "", err
	}
	if request.NeedsGrant {
		return fmt.Sprintf("[%s: the user has now allowed this, but it has not been sent. Run that part of the command again.]", action.Summary),
			call.AskGrant(ctx, key, action)
	}
	response, err := call.Cause(ctx, key, action, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, sendLimit)
		defer cancel()
		response, err := t.proxy.Send(ctx, originOf(call), request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		return t.quote(call.Task, ".halley/responses/"+call.ID+"-"+key, response), nil
	})
	repeats := ""
	if request.Repeats > 0 {
		repeats = fmt.Sprintf(" (the command tried it %d times)", request.Repeats+1)
	}
	return fmt.Sprintf("[%s: sent once with the user's consent%s. Do not send it again. The response:]\n%s", action.Summary, repeats, response), err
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

package agent

import (
	"context"
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"halley/internal/history"
	"halley/internal/llm"
	"halley/internal/tool"
)

const (
	// smallSteps is the step limit of a small model, which seldom recovers once
	// it has lost its way.
	smallSteps = 15
	// forcedRetries is how often failed code must be written again before the
	// model may say that it cannot do the task.
	forcedRetries = 3
	pythonName    = "python"
	// codeFailed is how small_runner.py begins its account of an exception.
	codeFailed = "The code failed."
	// notRun is how the result of a call that was cut off or malformed begins.
	notRun = "Not run:"
)

// smallToolNames are the few tools that a small model can tell apart.
var smallToolNames = []string{pythonName, "bash", "process", "fetch_url"}

var (
	ownTags = strings.NewReplacer("<halley>\n", "", "\n</halley>", "")
	// framingTag finds the tags by which a script's output could pass for the
	// words of Halley or the user.
	framingTag = regexp.MustCompile(`(?i)<(\s*/?\s*(halley|output))`)
)

//go:embed small_runner.py
var smallRunner string

// smallTools adds to the usual few the tools that this task's options brought,
// without which it could not finish.
func smallTools(tools []tool.Tool) []llm.Tool {
	var shown []llm.Tool
	for _, t := range slices.Concat(tools, pythonTools(tools)) {
		if t.Offered != nil || slices.Contains(smallToolNames, t.Name) {
			description, _, _ := strings.Cut(t.Description, "\n\n")
			shown = append(shown, llm.Tool{Name: t.Name, Description: description, Schema: t.Schema()})
		}
	}
	return shown
}

// smallOnly finds a tool that only small models are shown.
func (a *Agent) smallOnly(name string) (tool.Tool, bool) {
	if tools := pythonTools(a.tools); name == pythonName && len(tools) > 0 {
		return tools[0], true
	}
	return tool.Tool{}, false
}

type pythonArgs struct {
	Code string `json:"code"`
}

// pythonTools returns python, if there is a bash to run it with. A small model
// writes fair Python, but cannot quote it for a shell.
func pythonTools(tools []tool.Tool) []tool.Tool {
	bash := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == "bash" })
	if bash < 0 {
		return nil
	}
	return []tool.Tool{tool.New(tool.Spec[pythonArgs]{
		Name:        pythonName,
		Description: "Run a Python script and see what it prints.",
		Ordered:     true,
		Effect:      tool.Always[pythonArgs](tool.Local),
		Run: func(ctx context.Context, call *tool.Call, args pythonArgs) (tool.Result, error) {
			arguments, err := json.Marshal(map[string]string{"command": "python3 -c " + shellWord(smallRunner) + " " + shellWord(args.Code)})
			if err != nil {
				return tool.Result{}, err
			}
			bound, err := tools[bash].Bind(string(arguments))
			if err != nil {
				return tool.Result{}, err
			}
			return bound.Run(ctx, call)
		},
	})}
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// fitSmall makes a small model run code on the user's files, and again if that
// code failed, since it would otherwise make up what they hold.
func fitSmall(request *llm.Request, talk history.Conversation) {
	var failures int
	request.Messages, failures = withoutFailedCode(untagged(request.Messages))
	retry := failures > 0 && failures <= forcedRetries && talk.Steps > 0
	if retry || (talk.Steps == 0 && talk.UnreadFiles()) {
		request.ToolChoice = llm.MustCall
	}
}

// untagged takes off the tags around Halley's own words, which a small model
// would put around its answer too.
func untagged(turns []llm.Message) []llm.Message {
	for _, turn := range turns {
		for i, part := range turn.Parts {
			if turn.Role == llm.User && part.Kind == llm.TextPart {
				turn.Parts[i].Text = ownTags.Replace(part.Text)
			}
		}
	}
	return turns
}

// withoutFailedCode keeps only the error of code that failed: a small model that
// sees the code copies it, mistake and all. It also counts the failures in a
// row with which the turns end.
func withoutFailedCode(turns []llm.Message) (kept []llm.Message, failures int) {
	kept = []llm.Message{turns[0]}
	for i := 1; i+1 < len(turns); i += 2 {
		reply, next := turns[i], turns[i+1]
		result := failedCode(reply, next)
		if result == nil {
			kept, failures = append(kept, reply, next), 0
			continue
		}
		note := llm.Text("You tried this before. Write the whole code again, without the mistake.\n<output>\n" +
			framingTag.ReplaceAllString(result.Text, "&lt;$1") + "\n</output>")
		last := &kept[len(kept)-1]
		last.Parts = slices.Concat(last.Parts, []llm.Part{note}, next.Parts[1:])
		failures++
	}
	return kept, failures
}

// failedCode returns the result of a reply that only ran code, if that failed.
func failedCode(reply, next llm.Message) *llm.Result {
	if len(llm.CallsOf(reply.Parts)) != 1 {
		return nil
	}
	result := next.Parts[0].Result
	mendable := strings.Contains(result.Text, codeFailed) || strings.HasPrefix(result.Text, notRun)
	if result.Name == pythonName && result.IsError && mendable {
		return result
	}
	return nil
}

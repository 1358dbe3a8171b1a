package agent

import (
	"embed"
	"slices"
	"strings"

	"halley/internal/tool"
)

// Kind is a type of agent: its prompt, its tools and the role of its model.
type Kind struct {
	// Name is also the name of its prompt.
	Name string
	Role string
	// Steps is how many replies it may give before it must report.
	Steps int
	// tools are its own beside the common ones, and nil for all that there are.
	tools []string
}

// Orchestrator is the agent that talks to the user, and alone starts subagents.
var Orchestrator = Kind{Name: "orchestrator", Role: "orchestrator", Steps: 5000}

// commonTools are those of every kind.
var commonTools = []string{
	"bash", "process", "read", "write", "fetch_url", "pause_and_wait", "ask_user_question", "confirm_action", "request_secret",
}

var subagents = []Kind{
	{Name: "research", Role: "research", Steps: 80, tools: []string{"grep", "glob"}},
	{Name: "coding", Role: "coding", Steps: 200, tools: []string{"edit", "grep", "glob"}},
	{Name: "codex_coding", Role: "codex_coding", Steps: 200, tools: []string{"edit"}},
	{Name: "asset", Role: "asset", Steps: 100, tools: []string{"edit", "glob"}},
	{Name: "website_building", Role: "website_building", Steps: 200, tools: []string{"edit", "grep", "glob"}},
	{Name: "general_purpose", Role: "general_purpose", Steps: 120},
}

// Subagent returns the kind of subagent with that name.
func Subagent(name string) (Kind, bool) {
	index := slices.IndexFunc(subagents, func(kind Kind) bool { return kind.Name == name })
	if index < 0 {
		return Kind{}, false
	}
	return subagents[index], true
}

// has keeps from subagents what concerns the task as a whole.
func (k Kind) has(t tool.Tool) bool {
	switch {
	case k.leads() || slices.Contains(commonTools, t.Name):
		return true
	case t.Offered != nil || t.Name == "schedule_cron":
		return false
	}
	return k.tools == nil || slices.Contains(k.tools, t.Name)
}

func (k Kind) leads() bool { return k.Name == Orchestrator.Name }

//go:embed prompts/*.md
var prompts embed.FS

// prompt panics on a name that no file has, which is a fault of the program.
func prompt(name string) string {
	text, err := prompts.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(text))
}

func (k Kind) system() string {
	if k.leads() {
		return prompt(k.Name) + "\n\n" + prompt("workspace")
	}
	return prompt("subagent") + "\n\n" + prompt("workspace") + "\n\n" + prompt(k.Name)
}

// toolset is sorted, so that prompt caches hit.
func (a *Agent) toolset() []tool.Tool {
	tools := []tool.Tool{a.planTool()}
	if a.Kind.leads() {
		tools = append(tools, subagentTool)
	}
	for _, t := range slices.Concat(a.Capabilities, askingTools) {
		if a.Kind.has(t) {
			tools = append(tools, t)
		}
	}
	slices.SortFunc(tools, func(x, y tool.Tool) int { return strings.Compare(x.Name, y.Name) })
	return tools
}

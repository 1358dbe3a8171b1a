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
	// tools is nil for a kind that gets them all.
	tools []string
}

// Orchestrator is the agent that talks to the user, and alone starts subagents.
var Orchestrator = Kind{Name: "orchestrator", Role: "orchestrator", Steps: 500}

var buildingTools = []string{"bash", "process", "read", "write", "edit", "grep", "glob", "fetch_url"}

var subagents = []Kind{
	{Name: "research", Role: "research", Steps: 80, tools: []string{"bash", "process", "read", "write", "grep", "glob", "fetch_url"}},
	{Name: "coding", Role: "coding", Steps: 200, tools: buildingTools},
	{Name: "codex_coding", Role: "codex_coding", Steps: 200, tools: []string{"bash", "process", "read", "write", "edit", "fetch_url"}},
	{Name: "asset", Role: "asset", Steps: 100, tools: []string{"bash", "process", "read", "write", "edit", "glob", "fetch_url"}},
	{Name: "website_building", Role: "website_building", Steps: 200, tools: buildingTools},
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
	for _, t := range a.Capabilities {
		if a.Kind.tools == nil || slices.Contains(a.Kind.tools, t.Name) {
			tools = append(tools, t)
		}
	}
	slices.SortFunc(tools, func(x, y tool.Tool) int { return strings.Compare(x.Name, y.Name) })
	return tools
}

package workspace

import (
	"embed"
	"maps"
	"sync"
	"time"

	"halley/internal/config"
	"halley/internal/egress"
	"halley/internal/sandbox"
	"halley/internal/tool"
)

//go:embed descriptions/*.md
var descriptions embed.FS

func describe(name string) string {
	text, err := descriptions.ReadFile("descriptions/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// toolset is what the tools of all tasks share.
type toolset struct {
	cfg       *config.Config
	sandboxes *sandbox.Manager
	proxy     *egress.Proxy
	// patience is how long a call waits for a command before it hands back an id.
	patience time.Duration

	mu      sync.Mutex
	jobs    map[jobKey]*job
	ledgers map[string]*ledger
}

// Tools returns bash, process, read, write, edit, grep and glob.
func Tools(cfg *config.Config, sandboxes *sandbox.Manager, proxy *egress.Proxy) []tool.Tool {
	return newToolset(cfg, sandboxes, proxy).tools()
}

func newToolset(cfg *config.Config, sandboxes *sandbox.Manager, proxy *egress.Proxy) *toolset {
	t := &toolset{cfg: cfg, sandboxes: sandboxes, proxy: proxy, patience: 30 * time.Second, jobs: map[jobKey]*job{}, ledgers: map[string]*ledger{}}
	sandboxes.OnFinish(t.forget)
	return t
}

func (t *toolset) tools() []tool.Tool {
	return []tool.Tool{
		tool.New(tool.Spec[bashArgs]{Name: "bash", Description: describe("bash"), Ordered: true, Effect: tool.Always[bashArgs](tool.Local), Unfinished: t.unfinished, Run: resuming(t, t.bash)}),
		tool.New(tool.Spec[processArgs]{Name: "process", Description: describe("process"), Polls: true, Effect: processArgs.effect, Run: resuming(t, t.process)}),
		tool.New(tool.Spec[readArgs]{Name: "read", Description: describe("read"), Effect: tool.Always[readArgs](tool.Read), Run: onPath(t, read)}),
		tool.New(tool.Spec[writeArgs]{Name: "write", Description: describe("write"), Ordered: true, Effect: tool.Always[writeArgs](tool.Local), Run: onPath(t, write)}),
		tool.New(tool.Spec[editArgs]{Name: "edit", Description: describe("edit"), Ordered: true, Effect: tool.Always[editArgs](tool.Local), Run: onPath(t, edit)}),
		tool.New(tool.Spec[grepArgs]{Name: "grep", Description: describe("grep"), Effect: tool.Always[grepArgs](tool.Read), Run: onPath(t, grep)}),
		tool.New(tool.Spec[globArgs]{Name: "glob", Description: describe("glob"), Effect: tool.Always[globArgs](tool.Read), Run: onPath(t, glob)}),
	}
}

func (t *toolset) ledgerOf(task string) *ledger {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ledgers[task] == nil {
		t.ledgers[task] = newLedger()
	}
	return t.ledgers[task]
}

func (t *toolset) forget(task string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.ledgers, task)
	maps.DeleteFunc(t.jobs, func(key jobKey, j *job) bool { return key.task == task && happened(j.process.Ended()) })
}

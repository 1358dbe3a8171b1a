package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/testkit/standin"
)

var say = standin.Say

func bash(command string) standin.Reply { return standin.Use("bash", standin.Args{"command": command}) }

func write(path, content string) standin.Reply {
	return standin.Use("write", standin.Args{"path": path, "content": content})
}

func plan(status string) standin.Reply {
	return standin.Use("update_plan", standin.Args{"items": []standin.Args{{"text": "Rank the products", "status": status}}})
}

func thinking(thought string, reply standin.Reply) standin.Reply {
	reply.Reasoning = thought
	return reply
}

func newest(server *standin.Server) *standin.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

// transcript is all that the user's side says in a request, results included.
func transcript(request *standin.Request) string {
	var text strings.Builder
	for _, turn := range request.Turns {
		if turn.Role == "user" {
			text.WriteString(turn.All() + "\n")
		}
	}
	return text.String()
}

func wantEachToExtendTheLast(t *testing.T, requests []*standin.Request) {
	t.Helper()
	for i := 1; i < len(requests); i++ {
		if !requests[i].Extends(requests[i-1]) {
			t.Errorf("request %d does not begin with request %d, so the prompt cache misses", i+1, i)
		}
	}
}

var sleepers atomic.Int64

// sleeper is a long command that can be found among the machine's processes.
type sleeper string

func newSleeper() sleeper { return sleeper(fmt.Sprintf("300.%07d%03d", os.Getpid(), sleepers.Add(1))) }

func (s sleeper) command() string { return "sleep " + string(s) }

func (s sleeper) runs() bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); string(line) == "sleep\x00"+string(s)+"\x00" {
			return true
		}
	}
	return false
}

func (s sleeper) gone() bool { return !s.runs() }

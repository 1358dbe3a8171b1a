package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// probe runs each reply's one call in a new task, and returns the results.
func (u *user) probe(replies ...standin.Reply) (results []string) {
	u.t.Helper()
	server := u.useModel(llm.OpenAIChat, standin.Steps(append(replies, say("Looked."))...))
	u.run(0, "run", "Look around.", "--out", "out")
	for _, request := range server.Requests()[1:] {
		results = append(results, request.Last().All())
	}
	return results
}

func TestACommandSeesNothingOfHalleysOrAnotherTasks(t *testing.T) {
	const secret = "quince-4410"
	u := newUser(t)
	u.probe(write("outputs/other.txt", secret))
	others, err := filepath.Glob(filepath.Join(u.Home, "tasks", "*", "workspace", "outputs", "other.txt"))
	if err != nil || len(others) != 1 {
		t.Fatalf("the other task's file is at %v (%v)", others, err)
	}
	inHome := filepath.Join(u.Home, "note.txt")
	must(t, os.WriteFile(inHome, []byte(secret), 0o600))

	results := u.probe(
		bash("cat "+inHome), bash("cat "+others[0]), bash("cat ../*/workspace/outputs/other.txt outputs/other.txt"),
		standin.Use("read", standin.Args{"path": inHome}), standin.Use("read", standin.Args{"path": "../../../note.txt"}),
		bash("env; cat /proc/*/environ | tr '\\0' '\\n'"),
	)
	for i, result := range results {
		if strings.Contains(result, secret) || strings.Contains(result, labKey) || strings.Contains(result, "HALLEY_HOME") {
			t.Errorf("call %d saw too much: %s", i+1, result)
		}
	}
	wantText(t, "the first result", results[0], "No such file")
	wantText(t, "the environment", results[5], "PATH=")
}

func TestACommandHasNoNetwork(t *testing.T) {
	u := newUser(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	results := u.probe(
		bash(fmt.Sprintf("echo hello > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)),
		bash(`echo "routes: $(tail -n +2 /proc/net/route | wc -l)"`),
	)
	wantText(t, "the attempt to connect", results[0], "Connection refused")
	wantText(t, "the routing table", results[1], "routes: 0")
}

func TestALinkInOutputsIsNeverFollowedToTheHost(t *testing.T) {
	const secret = "damson-9052"
	u := newUser(t)
	u.save("host.txt", secret)
	results := u.probe(
		bash("echo fine > outputs/real.txt; ln -s "+filepath.Join(u.Work, "host.txt")+" outputs/x"),
		standin.Use("read", standin.Args{"path": "outputs/x"}),
		bash("test -L outputs/x && echo linked"),
	)
	copied, _ := os.ReadFile(filepath.Join(u.Work, "out", "x"))
	if strings.Contains(results[1]+string(copied), secret) {
		t.Errorf("the link was followed: read %q, copied %q", results[1], copied)
	}
	wantText(t, "the last result", results[2], "linked")
	u.wantFile("out/real.txt", "fine\n")
}

func TestCommandsNeitherWaitForPipesNorOutliveTheTask(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	results := u.probe(
		bash(sleep.command()+" & echo ok"), bash("read x; echo status $?"),
		write("outputs/shared.txt", "one\n"), bash("echo two >> outputs/shared.txt"),
	)
	wantText(t, "the first result", results[0], "ok")
	wantText(t, "the second result", results[1], "status 1")
	u.wantFile("out/shared.txt", "one\ntwo\n")
	eventually(t, "the background process to end", sleep.gone)
}

func TestLongOutputKeepsItsHeadAndTail(t *testing.T) {
	result := newUser(t).probe(bash("seq 100000 130000"))[0]
	wantText(t, "the result", result, "100000\n", "130000")
	if len(result) > 32_000 {
		t.Errorf("the result has %d bytes", len(result))
	}
}

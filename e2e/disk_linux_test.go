package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/smalldisk"
	"halley/internal/testkit/standin"
)

// onSmallDisk gives a test a user whose home is on a disk of 80 MiB.
func onSmallDisk(t *testing.T, test func(u *user, disk string)) {
	listSources()
	smalldisk.Run(t, []string{"E2E_BINARY=" + binary}, func(disk string) {
		u := newUser(t)
		u.Home = filepath.Join(disk, "state")
		u.Env = append(u.Env, "HALLEY_HOME="+u.Home)
		must(t, os.Mkdir(u.Home, 0o700))
		test(u, disk)
	})
}

func (u *user) awaitDone(task string) {
	u.t.Helper()
	eventually(u.t, "the task to go on by itself", func() bool { return u.show(task).Status == "done" })
}

func TestAFullDiskStopsATaskUntilThereIsRoom(t *testing.T) {
	onSmallDisk(t, func(u *user, disk string) {
		filled := make(chan func(), 1)
		fill := sync.OnceFunc(func() { filled <- smalldisk.Fill(t, disk) })
		long := strings.Repeat("A paid thought. ", 4000)
		server := u.useModel(llm.Anthropic, func(request *standin.Request) standin.Reply {
			if request.Step() == 1 {
				fill()
			}
			return standin.Steps(bash("echo one >> outputs/log.txt"), thinking(long, plan("done")), bash("echo two >> outputs/log.txt"), say("Finished."))(request)
		})
		stopped := u.run(3, "run", "Work.", "--json").result()
		wantText(t, "the reason", stopped.Reason, "is full", "Nothing is lost", u.Home)
		u.killServer()
		wantText(t, "the reason after a restart", u.show(stopped.Task).Reason, "is full")

		await(t, "the disk to be filled", filled)()
		u.awaitDone(stopped.Task)
		u.run(0, "show", stopped.Task, "--out", ".")
		u.wantFile("log.txt", "one\ntwo\n")
		wantEqual(t, "the model calls", len(server.Requests()), 4)
		wantEachToExtendTheLast(t, server.Requests())
	})
}

func TestACommandThatFillsTheDiskIsStopped(t *testing.T) {
	onSmallDisk(t, func(u *user, _ string) {
		server := u.useModel(llm.OpenAIChat, standin.Steps(bash("head -c 100M /dev/zero > huge; sleep 25"), say("Finished.")))
		stopped := u.run(3, "run", "Work.", "--json").result()
		wantText(t, "the reason", stopped.Reason, "is full")
		must(t, os.Remove(filepath.Join(u.Home, "tasks", stopped.Task, "workspace", "huge")))
		u.awaitDone(stopped.Task)
		wantText(t, "what the model is told", transcript(newest(server)), "disk is full")
	})
}

func TestACommandPastTheTasksLimitIsStoppedAndTheNextMayDelete(t *testing.T) {
	onSmallDisk(t, func(u *user, _ string) {
		server := u.useModel(llm.OpenAIChat, standin.Steps(
			bash("head -c 4M /dev/zero | tee a ~/b > /tmp/c; sleep 25; echo never"),
			bash("sleep 1; rm a ~/b /tmp/c; echo deleted"), say("Finished.")), "[storage]", `task_limit = "10MB"`)
		u.run(0, "run", "Work.")
		results := resultsOf(newest(server))
		wantText(t, "the first result", results[0], "stopped because", "disk limit is 10 MB")
		wantText(t, "the second result", results[1], "deleted")
	})
}

func TestATaskThatKeepsGrowingPastItsLimitWaitsForTheUser(t *testing.T) {
	onSmallDisk(t, func(u *user, _ string) {
		grow := func(name string) standin.Reply { return bash("head -c 3M /dev/zero > " + name + "; sleep 25") }
		u.useModel(llm.OpenAIChat, standin.Steps(grow("a"), grow("b"), grow("c"), bash("sleep 1"), say("Finished.")), "[storage]", `task_limit = "2MB"`)
		stopped := u.run(3, "run", "Work.", "--json").result()
		wantText(t, "the reason", stopped.Reason, "keep growing past its limit of 2.0 MB")
		for _, name := range []string{"a", "b", "c"} {
			must(t, os.Remove(filepath.Join(u.Home, "tasks", stopped.Task, "workspace", name)))
		}
		u.awaitDone(stopped.Task)
	})
}

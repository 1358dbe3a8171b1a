package task_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/task"
)

func delegate(kind, brief string, background bool) []string {
	return []string{"run_subagent", fmt.Sprintf(`{"type":%q,"task":%q,"background":%v}`, kind, brief, background)}
}

func TestTheSixTypesRunTogetherOnTheirBriefsAlone(t *testing.T) {
	var calls []string
	for _, kind := range []string{"research", "coding", "codex_coding", "asset", "website_building", "general_purpose"} {
		calls = append(calls, delegate(kind, "brief of "+kind, false)...)
	}
	var meeting sync.WaitGroup
	meeting.Add(6)
	var prompts sync.Map
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if !turn.subagent() {
			return useThenEcho(calls...)(turn)
		}
		if turn.step() > 0 {
			return say(turn.last())
		}
		if _, shared := prompts.LoadOrStore(turn.System, true); shared || strings.Contains(turn.all(), "secret goal") {
			t.Errorf("a subagent got %s", turn.all())
		}
		meeting.Done()
		meeting.Wait()
		return use(delegate("coding", "go deeper", false)...)
	})
	id := w.create(task.Spec{Goal: "secret goal"})
	result := w.rest(id, event.Done)
	if len(result.Agents) != 6 {
		t.Fatal(result.Agents)
	}
	for _, agent := range result.Agents {
		path := "agents/" + agent.ID + "/result.md"
		contains(t, result.Answer, path)
		contains(t, w.file(id, path), `no tool named "run_subagent"`)
	}
}

func TestAfterARestartEachReportIsDeliveredOnce(t *testing.T) {
	for _, background := range []bool{false, true} {
		t.Run(fmt.Sprint("background ", background), func(t *testing.T) {
			var restarted atomic.Bool
			var quickRuns atomic.Int32
			w := newWorld(t, func(turn turn) (llm.Reply, error) {
				switch {
				case !turn.subagent() && turn.step() == 0:
					return use(append(delegate("coding", "quick", background), delegate("coding", "slow", background)...)...)
				case !turn.subagent():
					return say(fmt.Sprint(strings.Count(turn.all(), "quick result"), strings.Count(turn.all(), "slow result")))
				case strings.Contains(turn.all(), "quick"):
					quickRuns.Add(1)
					return say("quick result")
				case restarted.Load():
					return say("slow result")
				}
				<-turn.ctx.Done()
				return llm.Reply{}, turn.ctx.Err()
			})
			id := w.create(task.Spec{})
			w.await(id, "agent.finished")
			w.stop()
			restarted.Store(true)
			w.start()
			if answer := w.rest(id, event.Done).Answer; answer != "1 1" || quickRuns.Load() != 1 {
				t.Fatalf("delivered %s; the quick one ran %d times", answer, quickRuns.Load())
			}
		})
	}
}

func TestTheUserIsHeardWhileASubagentWorks(t *testing.T) {
	heard := make(chan struct{})
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		switch {
		case turn.subagent():
			<-heard
			return say("the findings")
		case turn.step() == 0:
			return use(delegate("research", "look", false)...)
		case turn.step() == 1:
			contains(t, turn.last(), "goes on in the background", "In French, please")
			close(heard)
		}
		return say(fmt.Sprint(strings.Count(turn.all(), "the findings")))
	})
	id := w.create(task.Spec{})
	w.await(id, "agent.started")
	w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "In French, please"}))
	if answer := w.rest(id, event.Done).Answer; answer != "1" {
		t.Fatalf("the report came %s times", answer)
	}
}

func TestASubagentAtItsStepLimitReportsAndTheOthersGoOn(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		switch {
		case !turn.subagent():
			return useThenEcho(append(delegate("research", "endless", false), delegate("asset", "short", false)...)...)(turn)
		case strings.Contains(turn.all(), "endless"):
			reply, _ := use("update_plan", fmt.Sprintf(`{"items":[{"text":"%d","status":"active"}]}`, turn.step()))
			reply.Parts = append(reply.Parts, llm.Text("So far, one lead."))
			return reply, nil
		}
		return say(strings.Repeat("long ", 2000))
	})
	id := w.create(task.Spec{})
	answer := w.rest(id, event.Done).Answer
	contains(t, answer, "did not finish (partial)", "80 steps", "one lead", "has finished", "the whole reply is in")
	if len(answer) > 4000 {
		t.Fatalf("the reports take %d bytes", len(answer))
	}
}

func TestMoreSubagentsThanMayRunAtOnceAllFinish(t *testing.T) {
	var calls []string
	for i := range 50 {
		calls = append(calls, delegate("general_purpose", fmt.Sprint(i), false)...)
	}
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.subagent() {
			return say("ready")
		}
		return useThenEcho(calls...)(turn)
	})
	if got := strings.Count(w.rest(w.create(task.Spec{}), event.Done).Answer, "ready"); got != 50 {
		t.Fatalf("%d reports", got)
	}
}

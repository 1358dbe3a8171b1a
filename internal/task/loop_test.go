package task_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"halley/internal/event"
	"halley/internal/llm"
	"halley/internal/router"
	"halley/internal/task"
	"halley/internal/tool"
)

func TestCallsRunSideBySideAndOrderedOnesInOrder(t *testing.T) {
	var meeting sync.WaitGroup
	meeting.Add(3)
	meet := func() { meeting.Done(); meeting.Wait() }
	var order []string
	w := newWorld(t, useThenEcho("change", `{"text":"1"}`, "meet", "{}", "change", `{"text":"2"}`, "meet", "{}", "change", `{"text":"3"}`),
		testTool("meet", tool.Read, func(context.Context, *tool.Call, testArgs) (tool.Result, error) {
			meet()
			return tool.Result{Text: "met"}, nil
		}),
		testTool("change", tool.Local, func(_ context.Context, _ *tool.Call, args testArgs) (tool.Result, error) {
			if args.Text == "1" {
				meet()
			}
			order = append(order, args.Text)
			return tool.Result{Text: args.Text}, nil
		}))
	contains(t, w.rest(w.create(task.Spec{}), event.Done).Answer, "1\nmet\n2\nmet\n3")
	contains(t, strings.Join(order, ""), "123")
}

func TestTheLastPlanOfAReplyWins(t *testing.T) {
	plan := `{"items":[{"text":"Add up","status":%q}]}`
	w := newWorld(t, useThenEcho("update_plan", fmt.Sprintf(plan, "active"), "update_plan", fmt.Sprintf(plan, "done")))
	w.rest(w.create(task.Spec{}), event.Done)
}

func TestAnOrderedCallDoesNotOvertakeOneThatStillRuns(t *testing.T) {
	w := newWorld(t, useThenEcho("change", `{"text":"slow"}`, "change", `{"text":"next"}`),
		testTool("change", tool.Local, func(_ context.Context, _ *tool.Call, args testArgs) (tool.Result, error) {
			return tool.Result{Text: "began " + args.Text, Ongoing: true}, nil
		}))
	contains(t, w.rest(w.create(task.Spec{}), event.Done).Answer, "began slow\nNot run")
}

func TestAFileSentAgainKeepsTheEarlierOne(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) { return say(turn.last()) })
	id := w.create(task.Spec{Files: []task.Upload{upload("a.txt", "first")}})
	for _, content := range []string{"second", "third"} {
		w.ok(w.Send(t.Context(), owner, id, task.Message{Text: "Again", Files: []task.Upload{upload("a.txt", content)}}))
	}
	w.await(id, "task.ended", "a.old-2.txt")
	contains(t, w.file(id, "inputs/a.old-1.txt")+w.file(id, "inputs/a.old-2.txt")+w.file(id, "inputs/a.txt"), "firstsecondthird")
}

func TestMalformedCallsGoBackToTheModel(t *testing.T) {
	w := newWorld(t, useThenEcho("nothing", "{}", "echo", `{"text": `, "echo", `{"text": 3}`, "echo", "[]", "fault", "{}"),
		testTool("fault", tool.Read, func(context.Context, *tool.Call, testArgs) (tool.Result, error) { panic("a bug") }))
	contains(t, w.rest(w.create(task.Spec{}), event.Done).Answer,
		`no tool named "nothing"`, "not valid JSON", "do not fit the tool's schema", "must be a JSON object", "a fault of its own")
}

func TestACutOffCallIsNeverRunEvenIfItParses(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		reply, _ := useThenEcho("echo", `{"text":"whole"}`, "echo", `{"text":"half"}`)(turn)
		if turn.step() == 0 {
			reply.Stop = llm.CutOff
		}
		return reply, nil
	})
	answer := w.rest(w.create(task.Spec{}), event.Done).Answer
	contains(t, answer, "whole", "was cut off")
	if strings.Contains(answer, "half") {
		t.Fatal(answer)
	}
}

func TestOpenPlanItemsAreNudgedTwiceAndThenPartial(t *testing.T) {
	var replies atomic.Int32
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if replies.Add(1); turn.step() == 0 {
			return use("update_plan", `{"items":[{"text":"Check the totals","status":"active"}]}`)
		}
		if strings.Contains(turn.last(), "asks you to go on") {
			return use("update_plan", `{"items":[{"text":"Check the totals","status":"done"}]}`)
		}
		return say("I will check that next")
	})
	id := w.create(task.Spec{})
	contains(t, w.rest(id, event.Partial).Reason, "Check the totals")
	if replies.Load() != 4 {
		t.Fatalf("%d replies", replies.Load())
	}
	w.ok(w.Resume(t.Context(), owner, id, event.TaskResumed{}))
	w.rest(id, event.Done)
}

func TestNamedFilesAreChecked(t *testing.T) {
	answer := "Ready."
	w := newWorld(t, func(turn) (llm.Reply, error) { return say(answer) })
	id := w.create(task.Spec{Files: []task.Upload{upload("sales.csv", "a,b")}})
	w.rest(id, event.Done)
	for _, path := range []string{"outputs/report.md", "outputs/Q3 report.v2.pdf", "outputs/site/index.html", "outputs/报告.md", "stray.png", "inputs/app/outputs/model.py"} {
		w.put(id, path, "x")
	}
	w.ok(os.Symlink("../stray.png", filepath.Join(w.cfg.Task(id).Workspace, "outputs", "link.png")))
	for text, want := range map[string]event.Status{
		"The report is in `report.pdf`":                          event.Partial,
		"Voici [le rapport](rapport.pdf)":                        event.Partial,
		"Voici [le rapport](Q3%20report.v2.pdf)":                 event.Done,
		"Files:\n```\noutputs/report.md\noutputs/deck.pptx\n```": event.Partial,
		"Your outputs/model.py has a fault":                      event.Done,
		"The fault is in agents/planner.py":                      event.Done,
		"outputs/site and report.md are ready":                   event.Done,
		"See **outputs/chart.png**":                              event.Partial,
		"See outputs/Q4 sales.pdf":                               event.Partial,
		"See outputs/link.png":                                   event.Partial,
		"I saved it to /workspace/stray.png":                     event.Partial,
		"See outputs/report.md.":                                 event.Done,
		"See **/workspace/outputs/report.md**, `outputs/site`":   event.Done,
		"See outputs/Q3 report.v2.pdf for more.":                 event.Done,
		"[It](outputs/Q3%20report.v2.pdf) is ready":              event.Done,
		"见outputs/报告.md了解详情":                                     event.Done,
		"I saved report.md from sales.csv.":                      event.Done,
		"Each is in outputs/part-*.png or outputs/<name>.csv":    event.Done,
		"Compare inputs/outputs/x.md and the outputs/results":    event.Done,
		"https://example.com/outputs/a.pdf says so":              event.Done,
		"Run:\n```\ncat outputs/later.txt\n```":                  event.Done,
		"You could call it notes.md, or use Node.js":             event.Done,
		"See outputs/report.pdf.":                                event.Partial,
		"See outputs/report.md.bak":                              event.Partial,
		"![chart](./outputs/chart.png)":                          event.Partial,
		"[It](sandbox:/workspace/outputs/deck.pptx)":             event.Partial,
		"File:outputs/deck.pptx":                                 event.Partial,
		"The site is in `outputs/web`":                           event.Partial,
		"见outputs/图表.png":                                        event.Partial,
		"The chart is saved as stray.png.":                       event.Partial,
		"I have created `summary.docx`":                          event.Partial,
	} {
		answer = text
		w.ok(w.Send(t.Context(), owner, id, task.Message{Text: text}))
		w.rest(id, want)
	}
}

func TestTheAnswerMustFitTheSchema(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		contains(t, turn.all(), `"required":["total"]`)
		return say([]string{"It is 3.", `{"sum": 3}`, "```json\n{\"total\": 3}\n```"}[turn.step()])
	})
	result := w.rest(w.create(task.Spec{Schema: []byte(`{"type":"object","required":["total"]}`)}), event.Done)
	if result.Answer != `{"total": 3}` {
		t.Fatal(result.Answer)
	}
}

func TestALoopIsWarnedOfAndThenStopped(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if strings.Contains(turn.last(), "Just answer") {
			return say(fmt.Sprint(turn.step(), " steps"))
		}
		if warned := strings.Contains(turn.last(), "the same call"); warned != (turn.step() >= 3) {
			t.Errorf("warned at step %d: %v", turn.step(), warned)
		}
		return use("echo", `{"text":"again"}`)
	})
	id := w.create(task.Spec{})
	w.settle(w.asked(id, event.Stuck), event.Answered, "Just answer")
	contains(t, w.rest(id, event.Done).Answer, "5 steps")
}

func TestLongOutputIsCutAndKeptWhole(t *testing.T) {
	long := "head" + strings.Repeat("é", 50_000) + "tail"
	w := newWorld(t, useThenEcho("echo", `{"text":"`+long+`"}`))
	id := w.create(task.Spec{})
	answer := w.rest(id, event.Done).Answer
	contains(t, answer, "head", "tail", ".halley/logs/main.1.1.txt")
	if len(answer) > 30_100 || !utf8.ValidString(answer) || w.file(id, ".halley/logs/main.1.1.txt") != long {
		t.Fatalf("%d bytes", len(answer))
	}
}

func TestImagesAreScaledAndADamagedOneIsLeftOut(t *testing.T) {
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewRGBA(image.Rect(0, 0, 2400, 600))); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() == 0 {
			return use("look", "{}")
		}
		result := turn.Messages[2].Parts[0].Result
		size, _, err := image.DecodeConfig(bytes.NewReader(result.Images[0].Data))
		return say(fmt.Sprint(len(result.Images), size.Width, size.Height, err, result.Text))
	}, testTool("look", tool.Read, func(context.Context, *tool.Call, testArgs) (tool.Result, error) {
		return tool.Result{Images: [][]byte{wide.Bytes(), wide.Bytes()[:100]}}, nil
	}))
	contains(t, w.rest(w.create(task.Spec{}), event.Done).Answer, "1 1568 392 <nil>", "cannot be shown")
}

func TestSourcesAreNumberedOnceAndCited(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) {
		if turn.step() < 3 {
			return use("fetch", fmt.Sprintf(`{"text":%q}`, []string{"a", "b", "a"}[turn.step()]))
		}
		contains(t, turn.last(), "Source [1]: https://a.example")
		return say("It has 1.5 sites [2]. It is old.[1] No such source [3].")
	}, testTool("fetch", tool.Read, func(_ context.Context, _ *tool.Call, args testArgs) (tool.Result, error) {
		return tool.Result{Sources: []tool.Source{{URL: "https://" + args.Text + ".example", Text: args.Text}}}, nil
	}))
	result := w.rest(w.create(task.Spec{}), event.Done)
	want := []task.Citation{{Source: 2, Claim: "It has 1.5 sites.", Verdict: "unchecked"}, {Source: 1, Claim: "It is old.", Verdict: "unchecked"}}
	if diff := cmp.Diff(want, result.Citations); diff != "" || len(result.Sources) != 2 {
		t.Fatal(diff, result.Sources)
	}
}

// longTask makes twelve large exchanges. The real window is what its model takes.
func longTask(t *testing.T, realWindow int, summarise func() (llm.Reply, error)) *world {
	var steps atomic.Int32
	return newWorld(t, func(turn turn) (llm.Reply, error) {
		switch {
		case turn.EstimateTokens() > realWindow && turn.Model.Context == realWindow:
			t.Errorf("a request of %d tokens was sent", turn.EstimateTokens())
			return say("too long")
		case turn.EstimateTokens() > realWindow:
			return llm.Reply{}, &router.OverflowError{Model: turn.Model, Window: realWindow}
		case turn.summarises():
			return summarise()
		case steps.Add(1) == 1:
			return use("update_plan", `{"items":[{"text":"Read it all","status":"done"}]}`)
		case steps.Load() <= 13:
			return use("echo", fmt.Sprintf(`{"text":"%d %s"}`, steps.Load(), strings.Repeat("word ", 500)))
		}
		return say("```\n" + told(turn.Messages[:1]) + "```")
	})
}

func TestCompactionKeepsTheUsersWordsThePlanAndTheFiles(t *testing.T) {
	for name, window := range map[string]int{"ahead of time": 8000, "after an overflow": 200_000} {
		t.Run(name, func(t *testing.T) {
			w := longTask(t, 8000, func() (llm.Reply, error) { return say("The summary.") })
			w.model.Context = window
			id := w.create(task.Spec{Goal: "Only suggest.", Files: []task.Upload{upload("a.csv", "x")}})
			contains(t, w.rest(id, event.Done).Answer, "Only suggest.", "The summary.", "[done] Read it all", "Files:\n- inputs/a.csv")
		})
	}
}

func TestAFailedSummaryLosesNothing(t *testing.T) {
	var tries atomic.Int32
	w := longTask(t, 8000, func() (llm.Reply, error) {
		if tries.Add(1) == 1 {
			return llm.Reply{}, &router.ExhaustedError{Reason: "The model timed out."}
		}
		return say("The summary.")
	})
	w.model.Context = 8000
	id := w.create(task.Spec{})
	w.settle(w.asked(id, event.Stuck), event.Approved, "")
	contains(t, w.rest(id, event.Done).Answer, "The summary.")
}

func TestAGoalThatCannotFitFailsAtOnce(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) { return llm.Reply{}, &router.OverflowError{Model: turn.Model} })
	contains(t, w.rest(w.create(task.Spec{}), event.Failed).Reason, "do not fit the window of lab/m")
}

func TestAToolThatThisMachineCannotRunKeepsTheTaskFromDone(t *testing.T) {
	w := newWorld(t, useThenEcho("run", "{}"), testTool("run", tool.Local, func(context.Context, *tool.Call, testArgs) (tool.Result, error) {
		return tool.Result{}, &tool.UnavailableError{Message: "Install bubblewrap."}
	}))
	contains(t, w.rest(w.create(task.Spec{}), event.Partial).Reason, "Install bubblewrap.")
}

func TestBadSpecsAreRefusedAndLeaveNothing(t *testing.T) {
	w := newWorld(t, nil)
	w.start()
	for want, spec := range map[string]task.Spec{
		"goal is empty":   {Goal: " \n"},
		"longer than":     {Goal: strings.Repeat("x", 2<<20)},
		"no mode":         {Goal: "x", Mode: "yolo"},
		"budget":          {Goal: "x", BudgetUSD: new(-1.0)},
		"JSON Schema":     {Goal: "x", Schema: []byte(`{"$ref":"https://example.com/s"}`)},
		"Two files":       {Goal: "x", Files: []task.Upload{upload("a", ""), upload("a", "")}},
		"and a folder":    {Goal: "x", Files: []task.Upload{upload("a/b/c", ""), upload("a", "")}},
		"cannot be the n": {Goal: "x", Files: []task.Upload{upload("../a", "")}},
	} {
		_, err := w.Create(t.Context(), owner, spec)
		if _, ok := errors.AsType[*task.InputError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	if tasks := must(w.List(t.Context(), owner, 0)); len(tasks) != 0 {
		t.Fatal(tasks)
	}
}

func TestTextFilesArePreviewed(t *testing.T) {
	w := newWorld(t, func(turn turn) (llm.Reply, error) { return say(turn.last()) })
	answer := w.rest(w.create(task.Spec{Files: []task.Upload{
		upload("a.csv", "\uFEFFname;n\r\n1\r\n2\r\n3\r\n4\r\nunseen"), upload("b.bin", "\x00unseen"), upload("c.txt", "a"+strings.Repeat("語", 400)),
	}}), event.Done).Answer
	contains(t, answer, "begins:\n    name;n\n    1", "inputs/b.bin (7 bytes)", "a語語")
	if strings.Contains(answer, "unseen") {
		t.Fatal(answer)
	}
}

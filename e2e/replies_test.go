package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

func TestAnOpenPlanIsNudgedTwiceAndThenPartial(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.Anthropic, standin.Steps(plan("active"), say("I will check that next.")))
	got := u.run(4, "run", goal, "--json").result()
	wantEqual(t, "the status and the number of requests", []any{got.Status, len(server.Requests())}, []any{"partial", 4})
	wantText(t, "the nudge", newest(server).Last().Text, "Rank the products")
}

func TestAnAnswerThatNamesAMissingFile(t *testing.T) {
	claim := say("The report is in outputs/report.pdf.")
	t.Run("is sent back", func(t *testing.T) {
		u := newUser(t)
		server := u.useModel(llm.Gemini, standin.Steps(claim, write("outputs/report.pdf", "%PDF"), claim))
		wantEqual(t, "files", u.run(0, "run", goal, "--json").result().Files, []string{"report.pdf"})
		wantText(t, "the second request", server.Requests()[1].Last().Text, "report.pdf")
	})
	t.Run("is never done", func(t *testing.T) {
		u := newUser(t)
		u.useModel(llm.Gemini, standin.Steps(claim))
		wantText(t, "the reason", u.run(4, "run", goal, "--json").result().Reason, "report.pdf")
	})
}

func TestMalformedCallsGoBackAsErrors(t *testing.T) {
	for _, api := range []llm.API{llm.Anthropic, llm.OpenAIChat, llm.OpenAIResponses} {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			server := u.useModel(api, standin.Steps(standin.Reply{Calls: []standin.Call{
				{Name: "bash", Arguments: `{"command": touch outputs/ran}`},
				{Name: "tele.port", Arguments: `{}`},
				{Name: "write", Arguments: `{"path": 7, "content": "x"}`},
				{Name: "bash", Arguments: ""},
				{Name: "bash", Arguments: `["touch outputs/ran"]`},
				{Name: "bash", Arguments: `{"command": "echo sound"}`},
			}}, say("I give up.")))
			wantEqual(t, "files", u.run(0, "run", "Try.", "--json").result().Files, []string{})
			results := newest(server).Last().Results
			for i, want := range []string{"JSON", "tele.port", "path", "command", "object", "sound"} {
				wantText(t, fmt.Sprint("result ", i+1), results[i].Text, want)
			}
		})
	}
}

func TestACutOffCallIsNeverRun(t *testing.T) {
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			cut := standin.Reply{Finish: standin.Length, Calls: []standin.Call{{Name: "write", Arguments: `{"path":"outputs/a.txt","content":"The first ha`}}}
			server := u.useModel(api, standin.InOrder(cut, say("That was too long for me.")))
			wantEqual(t, "files", u.run(0, "run", "Write at length.", "--json").result().Files, []string{})
			wantText(t, "what the model is told", newest(server).Last().All(), "cut off")
		})
	}
}

func TestCallsWithoutAnIndexAreRun(t *testing.T) {
	u := newUser(t)
	calls := write("outputs/a.txt", "first").And("write", standin.Args{"path": "outputs/b.txt", "content": "second"})
	u.useServer(u.vendor(llm.OpenAIChat, standin.Options{Dialect: "vllm", UnindexedCalls: true}, standin.Steps(calls, say("Written."))), wideWindow)
	u.run(0, "run", "Write two files.", "--out", "results")
	u.wantFile("results/a.txt", "first")
	u.wantFile("results/b.txt", "second")
}

func TestALoopIsStoppedAndPutToTheUser(t *testing.T) {
	u := newUser(t)
	server := u.useModel(llm.OpenAIChat, standin.Steps(bash("echo again")))
	got := u.run(3, "run", "Go round.", "--json").result()
	if len(got.Requests) != 1 || got.Requests[0].Kind != "stuck" || len(server.Requests()) > 10 {
		t.Errorf("after %d requests: %+v", len(server.Requests()), got)
	}
}

func TestImagesAreScaledAndOldOnesLeave(t *testing.T) {
	const pictures = 21
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			arguments := []string{"run", "Look at each picture."}
			var replies []standin.Reply
			for i := range pictures {
				width := 40 + i
				if i == pictures-1 {
					width = 3000
				}
				var picture bytes.Buffer
				must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 30))))
				name := fmt.Sprintf("%d.png", i)
				u.save(name, picture.String())
				arguments, replies = append(arguments, "--file", name), append(replies, standin.Use("read", standin.Args{"path": "inputs/" + name}))
			}
			server := u.useModel(api, standin.Steps(append(replies, say("All are dark."))...))
			u.run(0, arguments...)
			images := newest(server).Images()
			if len(images) == 0 || len(images) >= pictures {
				t.Fatalf("the last request holds %d images", len(images))
			}
			if width := images[len(images)-1].Width; width < 1000 || width > 2000 {
				t.Errorf("the wide picture arrived %d pixels wide", width)
			}
		})
	}
}

// longWork prints much in each of its steps, and answers a request for a summary.
func longWork(steps int64) standin.Script {
	var step atomic.Int64
	return func(request *standin.Request) standin.Reply {
		if len(request.Tools) == 0 || request.ToolChoice == "none" {
			return say("Summary: many numbers were printed.")
		}
		switch n := step.Add(1); {
		case n == 1:
			return plan("active")
		case n <= steps:
			return thinking("Print more.", bash(fmt.Sprintf("seq %d000 %d900", n+100, n+100)))
		case n == steps+1:
			return plan("done")
		}
		return say("All is printed.")
	}
}

func TestALongHistoryIsCompactedBeforeItOverflows(t *testing.T) {
	const window, words = 24_000, "Print numbers. Only suggest, never delete."
	for _, api := range formats {
		t.Run(string(api), func(t *testing.T) {
			u := newUser(t)
			server := u.vendor(api, standin.Options{Context: window}, longWork(20))
			u.useServer(server, window)
			wantEqual(t, "compacted", u.run(0, "run", words, "--json").logged("history.compacted"), true)
			wantText(t, "the last request", transcript(newest(server)), words, "many numbers were printed", "Rank the products", "120900")
			if strings.Contains(transcript(newest(server)), "102450") {
				t.Error("the oldest output is still in the history")
			}
		})
	}
}

func TestAnOverflowIsCompactedAndTriedAgain(t *testing.T) {
	u := newUser(t)
	server := standin.Start(t, llm.OpenAIChat, standin.Options{Dialect: "llamacpp", Context: 20_000}, longWork(20))
	u.useServer(server, wideWindow)
	wantEqual(t, "the answer", u.run(0, "run", "Print numbers.", "--json").result().Answer, "All is printed.")
	wantEqual(t, "overflows before the real window is learnt", len(server.Refusals()), 1)
}

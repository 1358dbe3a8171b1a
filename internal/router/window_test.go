package router

import (
	"strings"
	"testing"
)

func TestASilentCutIsNoticedFromTheUsage(t *testing.T) {
	prose := strings.Repeat("The quick brown fox jumps over the lazy dog. ", 1000)
	for name, c := range map[string]struct {
		prompt       string
		read, window int
	}{
		"cut to the window":          {prose, 4096, 4096},
		"cut to just under it":       {prose, 4095, 4096},
		"old turns dropped":          {prose, 3100, 4096},
		"text without words":         {strings.Repeat("x", 40_000), 4096, 4096},
		"Chinese":                    {strings.Repeat("今天的销售数据比昨天更好，", 1500), 3500, 4096},
		"whole prose":                {prose, 10_000, 0},
		"whole, at a power of two":   {prose[:33_000], 8192, 0},
		"whole Russian":              {strings.Repeat("Сегодняшние продажи оказались лучше вчерашних. ", 500), 6000, 0},
		"whole, mostly white space":  {strings.Repeat("a"+strings.Repeat(" ", 60), 1000), 2500, 0},
		"a host that counts nothing": {prose, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRouter(t, "[providers.ollama]\nbase_url = 'http://ollama.invalid/v1'")
			connect(r, map[string][]answer{"ollama": {respond(200, delta("ok")+ending(used(c.read)))}})
			job := asking(t, r, c.prompt, "ollama/qwen3")
			if c.window == 0 {
				wantReply(t, r, job, "ok")
				return
			}
			outcome, err := r.Complete(t.Context(), job)
			cut := wantError[*OverflowError](t, err, "OLLAMA_CONTEXT_LENGTH=32768", `[models."ollama/qwen3"]`)
			wantEqual(t, "window", cut.Window, c.window)
			wantEqual(t, "parts of the reply", len(outcome.Reply.Parts), 0)
		})
	}
}

func TestAnOverflowGoesBackForCompactionWithTheRealWindow(t *testing.T) {
	for body, window := range map[string]int{
		`{"error":{"type":"exceed_context_size_error","message":"the request exceeds the available context size","n_ctx":4096}}`: 4096,
		`{"error":{"message":"This model's maximum context length is 8192 tokens."}}`:                                            8192,
		`{"error":{"message":"This model's maximum context length is 32768 tokens."}}`:                                           0,
		`{"error":{"code":"context_length_exceeded","message":"Too long."}}`:                                                     0,
	} {
		r, _ := newRouter(t, twoLabs)
		w := connect(r, map[string][]answer{"a": {respond(400, body)}})
		_, err := r.Complete(t.Context(), asking(t, r, strings.Repeat("word ", 10_000), "a/one", "b/two"))
		wantEqual(t, body, wantError[*OverflowError](t, err).Window, window)
		wantEqual(t, "requests", w.hosts(), "a")
	}
}

func TestAShortPromptIsNotCompactedForTheSakeOfALongReply(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	w := connect(r, map[string][]answer{"b": {refuse(400, "This model's maximum context length is 4096 tokens."), say("ok")}})
	job := asking(t, r, strings.Repeat("word", 992), "b/two")
	wantReply(t, r, job, "ok")
	wantReply(t, r, job, "ok")
	for i, want := range []int64{8192, 4096 - 1250, 4096 - 1250} {
		wantEqual(t, "max_tokens", w.arrivals[i].body.Get("max_tokens").Int(), want)
	}
}

func TestAnOverflowThatAShorterReplyDoesNotMendEnds(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	w := connect(r, map[string][]answer{"b": {refuse(400, "This model's maximum context length is 4096 tokens.")}})
	_, err := r.Complete(t.Context(), asking(t, r, "hi", "b/two"))
	wantEqual(t, "window", wantError[*OverflowError](t, err).Window, 4096)
	wantEqual(t, "requests", w.hosts(), "b b")
}

package router

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"halley/internal/llm"
	"halley/internal/localmodel"
)

func unreachable(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}
}

func TestAnErrorInsideA200DiscardsTheAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		overloaded := `data: {"error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"
		connect(r, map[string][]answer{"a": {respond(200, delta("half")+overloaded), respond(200, delta("cut")), say("whole")}})
		job := asking(t, r, "hi", "a/one")
		var seen []string
		job.OnDelta = func(d llm.Delta) { seen = append(seen, d.Text) }
		job.OnRetry = func(string) { seen = append(seen, "void") }
		wantReply(t, r, job, "whole")
		wantEqual(t, "what the user saw", strings.Join(seen, " "), "half void cut void whole")
	})
}

func TestFiveTriesThenTheNextModelWhichKeepsTheLeadForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		w := connect(r, map[string][]answer{"a": {refuse(503, "busy")}, "b": {say("from b")}})
		job := asking(t, r, "hi", "a/one", "b/two")
		outcome := wantReply(t, r, job, "from b")
		wantEqual(t, "requests", w.hosts(), "a a a a a b")
		for i, wait := range []time.Duration{2 * time.Second, 6 * time.Second, 18 * time.Second, 54 * time.Second, 0} {
			wantBetween(t, "wait", w.arrivals[i+1].at-w.arrivals[i].at, wait, wait*11/10)
		}
		wantEqual(t, "model", outcome.Model.Name(), "b/two")
		wantPhrases(t, strings.Join(outcome.Warnings, "\n"), "a/one failed: busy (HTTP 503)", "b/two answered instead")

		w.arrivals, w.scripts["a"] = nil, []answer{say("from a")}
		wantReply(t, r, job, "from b")
		time.Sleep(shortestAside)
		wantReply(t, r, job, "from a")
		wantEqual(t, "later requests", w.hosts(), "b a")
	})
}

func TestAnOutageEndsWithATimeToTryAgainAndTheOnlyModelIsStillTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		w := connect(r, map[string][]answer{"a": {refuse(500, "broken")}})
		_, err := r.Complete(t.Context(), asking(t, r, "hi", "a/one"))
		failed := wantError[*ExhaustedError](t, err, "broken", "Try again later")
		wantEqual(t, "lasting", failed.Lasting, false)
		wantEqual(t, "time to retry", time.Until(failed.RetryAt), time.Minute)
		w.scripts["a"] = []answer{say("mended")}
		wantReply(t, r, asking(t, r, "hi", "a/one"), "mended")
	})
}

func TestRetryAfter(t *testing.T) {
	for name, c := range map[string]struct {
		seconds, hosts string
		models         []string
		wait           time.Duration
	}{
		"is obeyed":                          {"30", "a a", []string{"a/one", "b/two"}, 30 * time.Second},
		"is too long beside another model":   {"120", "a b", []string{"a/one", "b/two"}, 0},
		"is worth waiting for the last":      {"120", "a a", []string{"a/one"}, 2 * time.Minute},
		"of a millisecond is not hammered":   {"0.001", "a a", []string{"a/one"}, 100 * time.Millisecond},
		"that is nonsense gives the default": {"soon", "a a", []string{"a/one"}, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := newRouter(t, twoLabs)
				w := connect(r, map[string][]answer{"a": {refuse(429, "slow down", "Retry-After", c.seconds), say("ok")}, "b": {say("ok")}})
				wantReply(t, r, asking(t, r, "hi", c.models...), "ok")
				wantEqual(t, "requests", w.hosts(), c.hosts)
				wantBetween(t, "wait", w.arrivals[1].at, c.wait, c.wait*11/10)
			})
		})
	}
}

func TestASpentQuotaMovesOnAtOnceOrShowsTheReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		w := connect(r, map[string][]answer{"a": {refuse(429, "Monthly quota reached", "Retry-After", "864000")}, "b": {say("from b")}})
		wantReply(t, r, asking(t, r, "hi", "a/one", "b/two"), "from b")
		_, err := r.Complete(t.Context(), asking(t, r, "hi", "a/one"))
		failed := wantError[*ExhaustedError](t, err, "Monthly quota reached", "Try again in 10 days")
		wantEqual(t, "lasting", failed.Lasting, false)
		wantEqual(t, "time to retry", time.Until(failed.RetryAt), 240*time.Hour)
		wantEqual(t, "requests", w.hosts(), "a b a")
		wantEqual(t, "time spent", time.Since(w.began), 0)
	})
}

func TestFaultsThatTheUserMustMendFailQuicklyAndSayHow(t *testing.T) {
	const key = "sk-secret-0123456789"
	for name, c := range map[string]struct {
		model   string
		key     string
		answer  answer
		lasting bool
		phrases []string
	}{
		"rejected key":  {"a/one", key, refuse(401, "Incorrect API key: "+key), true, []string{"rejected the key", "[key]", "Set A_KEY to a valid key"}},
		"unset key":     {"a/one", "", refuse(401, "no key"), true, []string{"A_KEY is not set"}},
		"unnamed key":   {"b/two", key, refuse(401, "upstream refused "+key), true, []string{"api_key_env under [providers.b]"}},
		"unknown model": {"a/one", key, refuse(404, "The model does not exist"), true, []string{"a/one is not available", "halley models"}},
		"bad request":   {"a/one", key, refuse(400, "No such field"), true, []string{"refused the request: No such field (HTTP 400)."}},
		"no credit":     {"a/one", key, refuse(402, "Insufficient Balance"), false, []string{"Add credit"}},
		"refused":       {"a/one", key, unreachable, true, []string{"Cannot reach a/one at https://a.invalid/v1: connection refused. ", "base_url"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := newRouter(t, twoLabs, "A_KEY="+c.key)
				w := connect(r, map[string][]answer{"a": {c.answer}, "b": {c.answer}})
				outcome, err := r.Complete(t.Context(), asking(t, r, "hi", c.model))
				wantEqual(t, "lasting", wantError[*ExhaustedError](t, err, c.phrases...).Lasting, c.lasting)
				wantEqual(t, "keyless", wantError[*ExhaustedError](t, err).Keyless, name == "unset key")
				wantEqual(t, "unreached", wantError[*ExhaustedError](t, err).Unreached, name == "refused")
				wantEqual(t, "key shown", strings.Contains(err.Error(), key), false)
				wantBetween(t, "time spent", time.Since(w.began), 0, time.Second)
				wantUSD(t, "cost", outcome.CostUSD, 0)
			})
		})
	}
}

func TestARejectedKeyIsNotTriedOnTheProvidersOtherModels(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	w := connect(r, map[string][]answer{"a": {refuse(401, "bad key")}, "b": {say("from b")}})
	wantReply(t, r, asking(t, r, "hi", "a/one", "a/other", "b/two"), "from b")
	wantReply(t, r, asking(t, r, "hi", "a/third", "b/two"), "from b")
	wantEqual(t, "requests", w.hosts(), "a b b")
}

func TestANetworkThatDropsInMidTaskIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		connect(r, map[string][]answer{"a": {say("first"), unreachable, unreachable, unreachable, say("second")}})
		job := asking(t, r, "hi", "a/one")
		wantReply(t, r, job, "first")
		job.Request = secondTurn
		wantReply(t, r, job, "second")
	})
}

func secondTurn(llm.Model) (llm.Request, error) {
	parts := []llm.Part{llm.Text("words")}
	return llm.Request{Messages: []llm.Message{{Role: llm.User, Parts: parts}, {Role: llm.Assistant, Parts: parts}, {Role: llm.User, Parts: parts}}}, nil
}

func TestAStoppedServerIsAnOutageOnlyInMidTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, local := newRouter(t, "")
		local.servers = []localmodel.Server{localServer("ollama", "qwen3")}
		connect(r, map[string][]answer{"ollama": {say("first"), unreachable}})
		job := asking(t, r, "hi", "ollama/qwen3")
		lasting := func() bool {
			began := time.Now()
			_, err := r.Complete(t.Context(), job)
			wantBetween(t, "time spent", time.Since(began), 0, time.Second)
			return wantError[*ExhaustedError](t, err, "Start the server again").Lasting
		}
		wantReply(t, r, job, "first")
		wantEqual(t, "lasting for a new subagent", lasting(), false)
		time.Sleep(time.Hour)
		wantEqual(t, "lasting for a new task", lasting(), true)
		job.Request = secondTurn
		wantEqual(t, "lasting for an old task", lasting(), false)
	})
}

func TestSilenceOnAnOpenSocketEndsAtTheIdleDeadline(t *testing.T) {
	pings := append([]string{delta("one")}, slices.Repeat([]string{": ping\n\n"}, 100)...)
	neverAnswers := func(request *http.Request) (*http.Response, error) {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	for name, c := range map[string]struct {
		provider, model string
		answer          answer
		deadline        time.Duration
	}{
		"after one delta":    {answer: trickle(0, delta("one")), deadline: 2 * time.Minute},
		"before the headers": {answer: neverAnswers, deadline: 2 * time.Minute},
		"of a thinker":       {model: "reasoning = true", answer: trickle(0, delta("one")), deadline: 5 * time.Minute},
		"of a local model":   {provider: "local = true", answer: trickle(0, delta("one")), deadline: 15 * time.Minute},
		"as set":             {provider: "idle_seconds = 7", answer: trickle(0, delta("one")), deadline: 7 * time.Second},
		"behind pings":       {answer: trickle(time.Minute, pings...), deadline: 8 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := newRouter(t, "[providers.a]\napi = 'openai-chat'\nbase_url = 'https://a.invalid'\n"+c.provider+"\n[models.'a/one']\n"+c.model)
				w := connect(r, map[string][]answer{"a": {c.answer, say("whole")}})
				job := asking(t, r, "hi", "a/one")
				job.OnRetry = func(reason string) {
					wantPhrases(t, reason, "wrote nothing for")
					wantEqual(t, "deadline", time.Since(w.began), c.deadline)
				}
				wantReply(t, r, job, "whole")
				wantEqual(t, "requests", w.hosts(), "a a")
			})
		})
	}
}

func TestASlowButLiveReplyHasNoDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := newRouter(t, twoLabs)
		connect(r, map[string][]answer{"a": {trickle(time.Minute, append(slices.Repeat([]string{delta("x")}, 60), ending(used(9)))...)}})
		wantReply(t, r, asking(t, r, "hi", "a/one"), strings.Repeat("x", 60))
	})
}

func TestCancellingEndsAnyWaitAndBlamesNoModel(t *testing.T) {
	for name, first := range map[string]answer{"stream": trickle(0, delta("one")), "backoff": refuse(503, "busy")} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, _ := newRouter(t, twoLabs)
				w := connect(r, map[string][]answer{"a": {first, say("from a")}})
				job := asking(t, r, "hi", "a/one", "b/two")
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Second, cancel)
				_, err := r.Complete(ctx, job)
				wantEqual(t, "error", err, context.Canceled)
				wantEqual(t, "time spent", time.Since(w.began), time.Second)
				wantReply(t, r, job, "from a")
			})
		})
	}
}

func TestACallThatTheProviderCannotParseIsTriedOnceMore(t *testing.T) {
	r, _ := newRouter(t, twoLabs)
	w := connect(r, map[string][]answer{"a": {respond(400, `{"error":{"code":"tool_use_failed","message":"bad JSON"}}`)}})
	_, err := r.Complete(t.Context(), asking(t, r, "hi", "a/one", "b/two"))
	wantEqual(t, "message", wantError[*BadCallError](t, err).Message, "bad JSON")
	wantEqual(t, "requests", w.hosts(), "a a")
}

func TestTheOwnModelStartsOnlyWhenAskedAndCostsNothing(t *testing.T) {
	r, local := newRouter(t, "")
	local.own = localServer("local", "tiny")
	local.own.APIKey = "made-at-start"
	w := connect(r, map[string][]answer{"local": {say("hello")}})
	job := asking(t, r, "hi", "local/tiny")
	job.Reserve = func(context.Context, string, float64) (func(float64), error) {
		return nil, errors.New("nothing to reserve")
	}
	wantEqual(t, "starts before the turn", local.starts, 0)
	outcome := wantReply(t, r, job, "hello")
	wantEqual(t, "key", w.arrivals[0].authorization, "Bearer made-at-start")
	wantEqual(t, "estimated", outcome.Estimated, false)

	local.startErr = errors.New("not enough memory")
	_, err := r.Complete(t.Context(), job)
	wantEqual(t, "lasting", wantError[*ExhaustedError](t, err, "could not be started: not enough memory.").Lasting, true)
}

func TestARunningServerIsReachedWhereItWasFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, local := newRouter(t, "")
		local.servers = []localmodel.Server{localServer("ollama", "qwen3:8b")}
		connect(r, map[string][]answer{"ollama": {say("hello")}})
		job := asking(t, r, "hi", "ollama/qwen3:8b")
		time.Sleep(time.Hour)
		wantReply(t, r, job, "hello")
		wantEqual(t, "probes", local.probes, 1)
	})
}

func TestOnlyTheCauseOfAFailedConnectionIsTold(t *testing.T) {
	for message, want := range map[string]string{
		"dial tcp: lookup a.invalid on 192.0.2.1:53: no such host":                         "no such host",
		"proxyconnect tcp: dial tcp 192.0.2.1:3128: connect: connection refused":           "connection refused (at the proxy)",
		"tls: failed to verify certificate: x509: certificate has expired: it is now 2027": "certificate has expired: it is now 2027",
	} {
		wantEqual(t, "the cause", rootCause(`Post "https://a.invalid/v1/messages": `+message), want)
	}
}

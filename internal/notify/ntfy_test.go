package notify_test

import (
	"fmt"
	"mime"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"halley/internal/notify"
)

func decoded(header string) string { return must(new(mime.WordDecoder).DecodeHeader(header)) }

func TestNtfyGetsTextThatFitsAndThenTheFiles(t *testing.T) {
	server, foreign := newReceiver(t), newReceiver(t)
	w := newWorld(t, fmt.Sprintf(`notify.ntfy = { url = "%s/", token_env = "NTFY" }`, server.URL), "NTFY=tk_1")
	job := w.task("Überblick\r\nActions: view, Pay, https://example.com =?utf-8?q?x?=", "ntfy:alerts")
	job.answer(strings.Repeat("é", 5000), "报告.md", "# 报告", "big.bin", strings.Repeat("x", 3e6))
	w.pass(0)
	got := server.want(t, 2)
	text := got[0]
	if len(text.body) >= 4096 || !utf8.Valid(text.body) || text.path != "/alerts" || text.header.Get("Authorization") != "Bearer tk_1" || text.header.Get("Actions") != "" {
		t.Errorf("got %d bytes at %s with %v", len(text.body), text.path, text.header)
	}
	wantText(t, string(text.body), "only the beginning", "halley show "+job.claim.ID)
	wantText(t, decoded(text.header.Get("X-Title")), "Done: Überblick Actions: view, Pay, https://example.com = ?utf-8?q?x?=")
	if decoded(got[1].header.Get("X-Filename")) != "报告.md" || string(got[1].body) != "# 报告" {
		t.Errorf("got %v %q", got[1].header, got[1].body)
	}

	w.task("Report", "ntfy:"+foreign.URL+"/alerts").answer("Done.")
	w.pass(0)
	if token := foreign.want(t, 1)[0].header.Get("Authorization"); token != "" {
		t.Errorf("another server was given %q", token)
	}
}

func TestNtfyGoesOnFromThePartThatFailed(t *testing.T) {
	server := newReceiver(t)
	w := newWorld(t, "")
	refuseFiles := func(status int) {
		server.answerWith(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Filename") != "" {
				http.Error(w, "attachments not allowed", status)
			}
		})
	}
	refuseFiles(http.StatusServiceUnavailable)
	w.task("Report", "ntfy:"+server.URL+"/alerts").answer("Done.", "a.txt", "a")
	w.pass(0)
	w.only(notify.Pending)
	refuseFiles(http.StatusBadRequest)
	w.pass(week)
	wantText(t, w.only(notify.Sent).Detail, "a.txt was not taken", "attachments not allowed")
	if got := server.want(t, 3); got[1].header.Get("X-Sequence-ID") != got[2].header.Get("X-Sequence-ID") {
		t.Errorf("got %v, then %v", got[1].header, got[2].header)
	}
}

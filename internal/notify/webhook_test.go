package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"halley/internal/event"
	"halley/internal/notify"
	"halley/internal/vault"
)

func TestAWebhookIsSigned(t *testing.T) {
	for _, key := range []string{"a plain key", "whsec_" + base64.StdEncoding.EncodeToString([]byte("a plain key"))} {
		hook := newReceiver(t)
		w := newWorld(t, `notify.webhook.signing_key_env = "SIGNING"`, "SIGNING="+key)
		w.task("Report", hook.URL).answer("Done.")
		w.pass(0)
		got := hook.want(t, 1)[0]
		mac := hmac.New(sha256.New, []byte("a plain key"))
		fmt.Fprintf(mac, "%s.%s.%s", got.header.Get("Webhook-Id"), got.header.Get("Webhook-Timestamp"), got.body)
		if want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)); got.header.Get("Webhook-Signature") != want {
			t.Errorf("key %q: got %v, want %s", key, got.header, want)
		}
	}
}

func TestFilesAreAsTheyWereAndWithinTheLimit(t *testing.T) {
	hook := newReceiver(t)
	w := newWorld(t, fmt.Sprintf(`notify.destinations.bare = { to = "%s/bare", files = false }`, hook.URL))
	job := w.task("Report", hook.URL)
	job.log(event.SourceAdded{ID: 1, URL: "https://example.com/unused"})
	job.log(event.SourceAdded{ID: 2, URL: "https://example.com/used", Title: "Used"})
	job.answer("Twelve sites [2].", "a.bin", strings.Repeat("a", 6e6), "b.bin", strings.Repeat("b", 6e6), "sub/report.md", "first\x00\xff")
	job.write("sub/report.md", "second")
	w.pass(0)
	got := hook.want(t, 1)[0].payload()
	if len(got.Files) != 3 || len(got.Files[0].Content) != 6e6 || got.Files[1].Content != nil || string(got.Files[2].Content) != "first\x00\xff" {
		t.Errorf("got the wrong files: %s", got.Message)
	}
	wantText(t, got.Message, "a.bin (6.0 MB)", "b.bin (not attached: over the limit of 10 MB in all)", "[2] Used https://example.com/used")
	wantNone(t, got.Message, "unused")

	w.task("Report", "bare").answer("Done.", "a.txt", "text")
	w.pass(0)
	if file := hook.want(t, 2)[1].payload().Files[0]; file.Content != nil || file.Omitted == "" {
		t.Errorf("got %+v", file)
	}
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	const secret = "tok-5e1d09c2a77b41f3"
	hook := newReceiver(t)
	w := newWorld(t, "")
	w.check(w.vault.Set(t.Context(), owner, vault.Secret{Name: "api", Host: "api.example.com"}, secret))
	job := w.task(strings.Repeat("x", 100)+secret, hook.URL)
	job.answer("It is "+secret, secret+".txt", "key="+secret+"\n"+base64.StdEncoding.EncodeToString([]byte(secret)))
	job.log(event.RequestOpened{ID: "r1", Kind: event.Question, Summary: secret, Content: secret, Options: []string{secret}})
	w.pass(week)
	got := hook.want(t, 2)
	file := string(got[0].payload().Files[0].Content)
	wantText(t, file, "key=[secret api]")
	wantNone(t, string(got[0].body)+string(got[1].body)+file, secret[:8], base64.StdEncoding.EncodeToString([]byte(secret))[:16])
}

func TestNoListShowsADestinationsCredentials(t *testing.T) {
	hook, elsewhere := newReceiver(t), newReceiver(t)
	hidden := strings.Replace(hook.URL, "//", "//bot:pass-w0rd@", 1) + "/hooks/path-token?key=query-token"
	w := newWorld(t, `notify.destinations.chat = { to_env = "HOOK", token_env = "TOKEN" }`, "HOOK="+hidden, "TOKEN=bearer-token")
	hook.answerWith(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "\x1b[2Jno "+r.URL.String()+" for "+r.Header.Get("Authorization"), http.StatusNotFound)
	})
	w.task("Report", "chat", hook.URL+"/hooks/path-token", "ntfy:"+hook.URL+"/secret-topic").answer("Done.")
	w.pass(0)
	listed := fmt.Sprint(w.list())
	wantText(t, listed, "chat", "404 Not Found", hook.URL+"/…")
	wantNone(t, listed, "pass-w0rd", "path-token", "query-token", "bearer-token", "secret-topic", "\x1b")

	hook.answerWith(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	wantText(t, must(w.Try(t.Context(), nil))[0].Error, "Redirects are not followed")
	elsewhere.want(t, 0)
}

func TestWebhooksGoThroughTheProxy(t *testing.T) {
	proxy := newReceiver(t)
	w := newWorld(t, fmt.Sprintf("network.proxy = %q", proxy.URL))
	w.task("Report", "http://hooks.invalid/in").answer("Done.")
	w.pass(0)
	w.only(notify.Sent)
	proxy.want(t, 1)
}

func TestARequestBeginsWithWhatSettlingItDoes(t *testing.T) {
	hook := newReceiver(t)
	w := newWorld(t, "")
	job := w.task("Push it", hook.URL)
	job.log(event.RequestOpened{ID: "r1", Kind: event.Question, Summary: "It expired.", Secret: &event.SecretForm{Name: "git", Host: "git.example.com"}})
	w.pass(week)
	job.log(event.RequestOpened{ID: "r2", Kind: event.Approval, Summary: "git push", Grant: "POST git.example.com/a", NeedsGrant: true})
	w.pass(week)
	got := hook.want(t, 2)
	wantText(t, fmt.Sprint(got[0].payload()), "\"git\", which would be sent to git.example.com.\n\nIt expired.", "halley answer r1 -")
	wantText(t, got[1].payload().Message, "for the rest of the task: POST git.example.com/a\n\ngit push")
}

func TestWithoutTheVaultsKeyOnlyThatIsTold(t *testing.T) {
	const secret = "tok-5e1d09c2a77b41f3"
	hook := newReceiver(t)
	w := newWorld(t, "")
	w.check(w.vault.Set(t.Context(), owner, vault.Secret{Name: "api", Host: "api.example.com"}, secret))
	w.check(os.Remove(vault.KeyFile(w.cfg)))
	w.Outbox = notify.New(w.cfg, w.db, vault.Open(w.cfg, w.db))
	w.task("Report", hook.URL).answer("It is " + secret)
	w.task("Use "+secret, hook.URL).log(event.RequestOpened{ID: "r1", Kind: event.Stuck, Summary: secret})
	w.pass(time.Hour)
	told := string(hook.want(t, 1)[0].body)
	wantText(t, told, "Stuck", "vault")
	wantNone(t, told, secret)
}

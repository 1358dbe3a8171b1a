package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

// webSite is a server with TLS that tasks are allowed to reach.
type webSite struct {
	*httptest.Server
	// settings are those that allow and trust it.
	settings string

	mu     sync.Mutex
	writes []string
}

func (u *user) openSite(handler http.HandlerFunc) *webSite {
	s := &webSite{}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if r.Method != http.MethodGet {
			s.mu.Lock()
			s.writes = append(s.writes, fmt.Sprintf("%s %s %.40s", r.Method, r.URL, body))
			s.mu.Unlock()
		}
		handler(w, r)
	}))
	u.t.Cleanup(s.Close)
	u.save("site.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	s.settings = fmt.Sprintf("[network]\nallow_private = [%q]\nca_file = %q", s.host(), filepath.Join(u.Work, "site.pem"))
	return s
}

func (s *webSite) host() string { return s.Listener.Addr().String() }

func (s *webSite) written() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.writes, "|")
}

func (u *user) scriptOn(site *webSite, replies ...standin.Reply) *standin.Server {
	return u.useModel(llm.OpenAIChat, standin.Steps(append(replies, say("Finished."))...), site.settings)
}

func (u *user) storeSiteSecret(site *webSite, value string, flags ...string) {
	set := u.command(append([]string{"secret", "set", "site", "--host", site.host()}, flags...)...)
	set.Stdin = strings.NewReader(value)
	set.ends(0)
}

// approveOnly approves a task's one request, and returns what the user was shown.
func (u *user) approveOnly(task string) string {
	u.t.Helper()
	requests := decode[struct {
		Requests []struct{ ID, Summary, Content string }
	}](u.t, u.run(0, "show", task, "--json").stdout.String()).Requests
	if len(requests) != 1 {
		u.t.Fatalf("want one request, got %v", requests)
	}
	u.run(0, "approve", requests[0].ID)
	return requests[0].Summary + "\n" + requests[0].Content
}

func TestCurlAndNodeReadWithACredentialThatTheyNeverSee(t *testing.T) {
	const token = "medlar-5530-token"
	u := newUser(t)
	site := u.openSite(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s accepted=%t echo=%s\n", r.URL.Path, r.Header.Get("Authorization") == "Bearer "+token, r.Header.Get("Authorization"))
	})
	model := u.scriptOn(site,
		bash(fmt.Sprintf("curl -sS %[1]s/one %[1]s/two -w 'connects=%%{num_connects}\n'; echo $SITE_KEY", site.URL)),
		bash(fmt.Sprintf(`node -e 'fetch("%s/node").then(r => r.text()).then(console.log)'`, site.URL)),
		bash(fmt.Sprintf(`python3 -c 'import urllib.request as r; print(r.urlopen("%s/python").read())'`, site.URL)),
		bash(`node -e 'const s = http.createServer((q, r) => r.end("own server")).listen(0, async () => {
			console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })'`),
		standin.Use("fetch_url", standin.Args{"url": site.URL + "/tool"}),
	)
	u.storeSiteSecret(site, token, "--variable", "SITE_KEY")
	task := u.run(0, "run", "Read.", "--json").result().Task

	seen := transcript(newest(model))
	wantText(t, "the results", seen, "/one accepted=true", "/two accepted=true", "connects=0", "halley-placeholder",
		"/node accepted=true", "/python accepted=true", "own server", "/tool accepted=true")
	if strings.Contains(seen, token) {
		t.Errorf("the model saw the secret: %s", seen)
	}
	wantText(t, "the traffic", u.run(0, "traffic", task).stdout.String(), "200", site.URL+"/node (with site)", site.URL+"/tool")
	wantEqual(t, "the entries of five requests, each sent and masked", len(decode[[]struct{ URL string }](t, u.run(0, "traffic", task, "--json").stdout.String())), 10)
}

func TestPipInstallsFromAnIndex(t *testing.T) {
	u := newUser(t)
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"plum.py":                     "print('plum is ripe')\n",
		"plum-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: plum\nVersion: 1.0\n",
		"plum-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"plum-1.0.dist-info/RECORD":   "",
	} {
		file, err := archive.Create(name)
		must(t, err)
		fmt.Fprint(file, content)
	}
	must(t, archive.Close())
	site := u.openSite(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".whl") {
			_, _ = w.Write(wheel.Bytes())
			return
		}
		fmt.Fprint(w, `<!DOCTYPE html><a href="/plum-1.0-py3-none-any.whl">plum</a>`)
	})
	model := u.scriptOn(site, bash("python3 -m venv ~/v && ~/v/bin/pip install -q -i "+site.URL+"/simple plum && ~/v/bin/python -m plum"))
	u.run(0, "run", "Install.")
	wantText(t, "the result", transcript(newest(model)), "plum is ripe")
}

func TestNpmInstallsAndAuditsWithoutAsking(t *testing.T) {
	u := newUser(t)
	var tarball bytes.Buffer
	packed := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(packed)
	for name, content := range map[string]string{"package.json": `{"name":"pear","version":"1.0.0"}`, "index.js": "console.log('pear is ripe')"} {
		must(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		fmt.Fprint(archive, content)
	}
	must(t, archive.Close())
	must(t, packed.Close())
	site := u.openSite(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/pear":
			fmt.Fprintf(w, `{"name":"pear","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
				{"name":"pear","version":"1.0.0","dist":{"tarball":"https://%s/pear.tgz"}}}}`, r.Host)
		case "/pear.tgz":
			_, _ = w.Write(tarball.Bytes())
		default:
			fmt.Fprint(w, "{}")
		}
	})
	model := u.scriptOn(site, bash(
		// A project's own list of authorities must not displace the proxy's.
		"echo cafile=/etc/ssl/certs/ca-certificates.crt > .npmrc; npm config get globalconfig; "+
			"export npm_config_registry="+site.URL+"; npm install pear && npm audit && node -e 'require(\"pear\")'"))
	u.storeSiteSecret(site, "registry-token-1")
	u.run(0, "run", "Install.")
	wantText(t, "the result", transcript(newest(model)), "/etc/halley/npmrc", "pear is ripe", "found 0 vulnerabilities")
	wantText(t, "the audit", site.written(), "POST /-/npm/v1/security/advisories/bulk")
}

func TestAPushToAGitServerTakesOneGrant(t *testing.T) {
	const token = "sloe-7781-token"
	u := newUser(t)
	repository := filepath.Join(u.Work, "notes.git")
	git := func(arguments ...string) string {
		output, _ := exec.Command("git", arguments...).Output()
		return string(output)
	}
	git("init", "--bare", "--initial-branch=main", repository)
	program, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + u.Work, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	site := u.openSite(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			http.Error(w, "git takes only Basic", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	model := u.scriptOn(site,
		// Git sends a push of over a megabyte in chunks, after a probe.
		bash("git clone -q "+site.URL+"/notes.git && cd notes && head -c 2000000 /dev/urandom > big && git add . && git commit -qm Sloes && git push origin main"),
		bash("cd notes && git push origin main && git clone -q "+site.URL+"/notes.git ../again && wc -c ../again/big"),
	)
	u.storeSiteSecret(site, token)
	task := u.run(3, "run", "Push.", "--json").result().Task
	wantEqual(t, "the commits before consent", git("-C", repository, "log", "--all", "--format=%s"), "")

	wantText(t, "the request", u.approveOnly(task), "git push to "+site.URL+"/notes.git", "create refs/heads/main at", "force-pushes and deletions")
	u.run(0, "resume", task)
	wantEqual(t, "the commits", git("-C", repository, "log", "--all", "--format=%s"), "Sloes\n")
	wantText(t, "the results", transcript(newest(model)), "Run that part of the command again", "2000000 ../again/big")

	// Where reads need consent too, a clone takes one grant, which covers no push.
	clone := bash("git clone -q " + site.URL + "/notes.git && cd notes && git push origin :main")
	u.scriptOn(site, clone, clone)
	u.storeSiteSecret(site, token, "--ask-reads")
	u.run(0, "stop")
	task = u.run(3, "run", "Clone.", "--json").result().Task
	u.decideNext(task, "approve", "Read the git repository "+site.host()+"/notes.git")
	u.decideNext(task, "deny", "git push to", "delete refs/heads/main")
}

func TestAHeldWriteOutlastsAKillAndIsSentOnce(t *testing.T) {
	u := newUser(t)
	site := u.openSite(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "receipt 4471") })
	post := "curl -sS -H 'X-Shelf: top' -d @note " + site.URL + "/notes?draft=no; "
	model := u.scriptOn(site,
		bash("echo ran >> runs; printf first > note; "+post+post+"printf changed > note"),
		bash("echo runs=$(wc -l < runs)"),
	)
	task := u.run(3, "run", "Post.", "--json").result().Task
	server, err := u.Server()
	must(t, err)
	must(t, syscall.Kill(server.PID, syscall.SIGKILL))
	wantEqual(t, "what was sent before consent", site.written(), "")

	wantText(t, "the request", u.approveOnly(task), "POST "+site.URL+"/notes?draft=no\n", "X-Shelf: top\n", "\n\nfirst")
	u.run(0, "resume", task)
	wantEqual(t, "what was sent", site.written(), "POST /notes?draft=no first")
	wantText(t, "the results", transcript(newest(model)), "HTTP 200 OK", "receipt 4471", "tried it 2 times", "runs=1")
}

func TestCancelEndsACommandThatIgnoresSIGTERM(t *testing.T) {
	u, sleep := newUser(t), newSleeper()
	u.useModel(llm.OpenAIChat, standin.Steps(bash("trap '' TERM; setsid "+sleep.command()+" & wait"), say("Finished.")))
	running := u.start("run", "Sleep.")
	eventually(t, "the command to start", sleep.runs)
	task, began := u.tasks()[0].Task, time.Now()
	u.run(0, "cancel", task)
	eventually(t, "the command to end", sleep.gone)
	t.Logf("it ended after %v", time.Since(began))
	running.ends(1)
}

func TestMaskingADownloadIsToldOf(t *testing.T) {
	u := newUser(t)
	office := newPostOffice(t, func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, "acme,postgresql\nbolt,postgresql\n")
		return true
	})
	model := u.useModel(llm.OpenAIChat, attempts([]standin.Reply{
		bash("curl -sS -o d.csv " + office.URL + "/d.csv"), bash("curl -sS -d x " + office.URL + "/export"),
	}), reachable(office))
	set := u.command("secret", "set", "db", "--host", "api.example.test")
	set.Stdin = strings.NewReader("admin:postgres")
	set.ends(0)
	wantText(t, "the warning", set.stderr.String(), "short or like a word")

	task := u.run(3, "run", "Download.", "--json").result().Task
	u.decideNext(task, "approve")
	u.run(0, "resume", task)
	for i, path := range []string{"/d.csv", "/export"} {
		wantText(t, "the result", resultsOf(newest(model))[i], path+" had the value of a secret, and now has [secret db]")
	}
	wantEqual(t, "maskings in the log", strings.Count(u.run(0, "traffic", task).stdout.String(), "[secret db]"), 2)
}

func TestASecretThatDisplacesAnotherSaysSo(t *testing.T) {
	u := newUser(t)
	set := func(name string, flags ...string) string {
		command := u.command(append([]string{"secret", "set", name, "--host", "api.example.test"}, flags...)...)
		command.Stdin = strings.NewReader("Zq81mVx0pLw4" + name)
		command.ends(0)
		return command.stderr.String()
	}
	set("old", "--header", "authorization: Basic {}")
	wantEqual(t, "lines for a secret with another header", strings.Count(set("other", "--header", "X-Key: {}"), "\n"), 1)
	wantText(t, "the message", set("new"), "The secret old has the same host and header")
	wantEqual(t, "the list's remark", u.run(0, "secret", "list").stderr.String(), "The secret old is not sent: a newer one has the same host and header.\n")
}

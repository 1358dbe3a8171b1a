package egress

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"halley/internal/config"
	"halley/internal/tool"
)

func TestWhatIsExternal(t *testing.T) {
	json, form := []string{"Content-Type", "application/json; charset=utf-8"}, []string{"Content-Type", "application/x-www-form-urlencoded"}
	fetch := []string{"Content-Type", "application/x-git-upload-pack-request"}
	push := []string{"Content-Type", "application/x-git-receive-pack-request"}
	lfs := []string{"Content-Type", "application/vnd.git-lfs+json"}
	for _, c := range []struct {
		line, body string
		headers    []string
		want       string
	}{
		{"GET /a", "", nil, "read"},
		{"OPTIONS /a", "", nil, "read"},
		{"GET /a", "data", nil, "GET"},
		{"HEAD /a", "data", nil, "HEAD"},
		{"OPTIONS /a", strings.Repeat("x", maxInspected+1), nil, "OPTIONS"},
		{"POST /known/git-receive-pack", "0000", push, "read"},
		{"POST /known/git-receive-pack", "0000PACK", push, "POST grant"},
		{"POST /unknown/git-receive-pack", "0000", push, "POST grant"},
		{"get /a", "", nil, "get"},
		{"DELETE /a", "", nil, "DELETE"},
		{"GET /a", "", []string{"X_HTTP_METHOD_OVERRIDE", "delete"}, "DELETE"},
		{"GET /a?x=1;_method=PUT", "", nil, "PUT"},
		{"POST /a", "", []string{"X-Method-Override", "GET"}, "POST"},
		{"POST /a", "_method=delete", form, "no target"},
		{"POST /known/git-upload-pack", "0000", fetch, "read"},
		{"POST /unknown/git-upload-pack", "0000", fetch, "POST"},
		{"POST /known/git-receive-pack", "0000", nil, "POST grant"},
		{"POST /r/info/lfs/objects/batch", `{"operation":"download"}`, lfs, "read"},
		{"POST /r/info/lfs/objects/batch", `{"operation":"upload"}`, lfs, "POST grant"},
		{"POST /bucket/file?uploads", "", nil, "POST grant"},
		{"GET /live", "", []string{"Upgrade", "WebSocket"}, "WEBSOCKET grant"},
		{"POST /-/npm/v1/security/advisories/bulk", "{}", json, "read"},
		{"POST /send;/-/npm/v1/security/audits", "{}", json, "POST"},
		{"POST /graphql", `{"query":"query($a: ID) { mutation(text: \"mutation {\") { ...f } } fragment f on T { id }","variables":{}}`, json, "read"},
		{"POST /graphql/", `[{"query":"{a}"},{"query":"{b}"}]`, json, "read"},
		{"POST /graphql", `[{"query":"{a}"},{"query":"mutation {b}"}]`, json, "POST"},
		{"POST /graphql", `{"query":"query A {a} mutation B {b}","operationName":"B"}`, json, "POST"},
		{"POST /graphql", `{"query":"mutation {b}","query":"{a}"}`, json, "POST"},
		{"POST /graphql", `{"query":"{a}","documentId":"7"}`, json, "POST"},
		{"POST /graphql", `{"query":"{a}"} {"query":"mutation {b}"}`, json, "POST"},
		{"POST /graphql", `{"query":"` + strings.Repeat("{a", 100_000) + `"}`, json, "POST"},
		{"POST /graphql?query=mutation{b}", `{"query":"{a}"}`, json, "POST"},
		{"POST /send", `{"query":"{a}"}`, json, "POST"},
		{"GET /graphql?query=mutation{b}", "", nil, "GET"},
	} {
		method, path, _ := strings.Cut(c.line, " ")
		request := newRequest(t, method, "https://a.test"+path, c.body, c.headers...)
		v, err := classify(request, func(name string) bool { return name == "a.test/known" })
		must(t, err)
		got := "read"
		switch {
		case v.target == nil:
			got = "no target"
		case v.needsGrant && v.external:
			got = v.target.Method + " grant"
		case v.external:
			got = v.target.Method
		}
		if body, _ := io.ReadAll(request.Body); got != c.want || string(body) != c.body {
			t.Errorf("%s %.80s: got %q with %d bytes of the body, want %q", c.line, c.body, got, len(body), c.want)
		}
	}
}

func TestAWriteIsStoredWithoutItsCredentialAndSentAsShown(t *testing.T) {
	site := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %q ", r.Method, r.RequestURI, r.Header.Get("X-Shelf"), body)
		tellsCredential(w, r)
	})
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor(site.address())}, site)
	has(t, w.send("PUT", site.URL+"/a%2Fb?x=1;y", "text\x1b\xff", "X-Shelf", "top"), "403", "Halley-Proxy: held", "Do not repeat it")
	held := w.session.TakeUnsent()
	if len(held) != 1 || site.connections.Load() != 0 {
		t.Fatalf("%d are held, after %d connections", len(held), site.connections.Load())
	}
	action, err := w.proxy.Describe(origin.Task, held[0])
	must(t, err)
	has(t, action.Content, "PUT "+site.URL+"/a%2Fb?x=1;y\n", "X-Shelf: top", "Authorization: [Halley adds the secret key]", `text\x1b\xff`)
	lacks(t, fmt.Sprint(held, action), token)
	lacks(t, fmt.Sprint(held, action), "Proxy-Authorization")
	has(t, whole(w.proxy.Send(t.Context(), origin, held[0], nil)), `PUT /a%2Fb?x=1;y top "text\x1b\xff" bearer=true`)

	w.grant()
	has(t, w.send("POST", site.URL+"/b", "granted"), `POST /b  "granted" bearer=true`)
	has(t, fmt.Sprint(w.traffic(origin.Task)), "held 0", "sent 200  [key]")
}

func TestLimitsOfWhatIsHeld(t *testing.T) {
	site := serve(t, plain, hello)
	w := newWorld(t, config.Config{}, nil, site)
	w.send("PUT", site.URL, strings.Repeat("x", maxUnsentBody+1))
	w.send("PUT", site.URL, strings.Repeat("x", maxShownText+1))
	for i := range maxUnsent - 2 {
		w.send("POST", site.URL, fmt.Sprint(i))
	}
	has(t, w.send("POST", site.URL, "more"), "403", "were dropped")
	held := w.session.TakeUnsent()
	if len(held) != maxUnsent || !held[0].NeedsGrant || held[0].Body != "" {
		t.Fatalf("got %d, the first %+v", len(held), held[0])
	}
	action, err := w.proxy.Describe(origin.Task, held[1])
	must(t, err)
	has(t, action.Content, "Only the first 262144 of its 262145 bytes")
}

func TestAWriteWithoutAnAnswerIsNotReplayed(t *testing.T) {
	var writes atomic.Int32
	site := serve(t, secure, func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	w := newWorld(t, config.Config{}, nil, site)
	// On a connection that has been used, net/http would send these again.
	has(t, w.send("GET", site.URL, ""), "200")
	w.send("DELETE", site.URL, "", "Idempotency-Key", "1")
	if _, err := w.proxy.Send(t.Context(), origin, w.session.TakeUnsent()[0], nil); !errors.Is(err, tool.ErrUnanswered) { //nolint:bodyclose // There is none.
		t.Errorf("got %v", err)
	}
	w.grant()
	has(t, w.send("DELETE", site.URL, "", "Idempotency-Key", "2"), "424", "may or may not")
	has(t, w.send("DELETE", site.URL+"/?again", ""), "403", "got no answer")
	has(t, fmt.Sprint(w.session.Refusals()), "is unknown")
	has(t, whole(w.proxy.Client(origin).Do(newRequest(t, "DELETE", site.URL, "", "Idempotency-Key", "3"))), "may or may not")
	if writes.Load() != 3 {
		t.Errorf("3 writes arrived %d times", writes.Load())
	}
}

func TestAskReadsHoldsReads(t *testing.T) {
	site := serve(t, secure, tellsCredential)
	secret := secretFor(site.address())
	secret.AskReads = true
	w := newWorld(t, config.Config{}, fixedSecrets{secret}, site)
	has(t, w.send("GET", site.URL, ""), "Halley-Proxy: held")
	has(t, whole(w.proxy.Send(t.Context(), origin, w.session.TakeUnsent()[0], nil)), "bearer=true")
	has(t, whole(w.proxy.ReadingClient(origin).Get(site.URL)), "bearer=false")
}

func TestAReadingClientSendsNothingExternal(t *testing.T) {
	var arrived atomic.Int32
	site := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			arrived.Add(1)
		}
		tellsCredential(w, r)
	})
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor(site.address())}, site)
	client := w.proxy.ReadingClient(origin)
	for _, path := range []string{"/graphql?query=mutation%7Bb%7D", "/note?_method=DELETE"} {
		has(t, whole(client.Get(site.URL+path)), "only reads")
		has(t, whole(client.Get(site.URL+"/?to="+url.QueryEscape(path))), "only reads")
	}
	has(t, whole(client.Get(site.URL+"/note?_method=trace")), "no TRACE")
	has(t, whole(client.Post(site.URL+"/note", "text/plain", strings.NewReader("x"))), "only reads")
	if traffic := w.traffic(origin.Task); arrived.Load() != 0 || len(traffic) != 8 || traffic[0].Outcome != Refused {
		t.Errorf("%d arrived, and the log has %v", arrived.Load(), traffic)
	}
	has(t, whole(client.Get(site.URL+"/graphql?query=%7Ba%7D")), "bearer=true")
}

func TestRefusalsComeBeforeConsent(t *testing.T) {
	site := serve(t, secure, hello)
	for mode, want := range map[string]string{"open": "allow_private", "off": `network.mode is "off"`, "allowlist": "not on the list"} {
		w := newWorld(t, config.Config{Network: config.Network{Mode: mode, Allow: []string{"a.test"}}}, nil)
		has(t, w.send("GET", site.URL, ""), "403", want)
		has(t, w.send("POST", site.URL, "x"), "403", want)
		has(t, fmt.Sprint(w.session.Refusals()), want)
		if traffic := w.traffic(origin.Task); w.session.CountUnsent() != 0 || len(traffic) != 2 || traffic[1].Outcome != Refused {
			t.Errorf("%s: %d are held, and the log has %v", mode, w.session.CountUnsent(), traffic)
		}
	}
	if site.connections.Load() != 0 {
		t.Error("the site was reached")
	}
}

func TestATokenServesOneTaskUntilItsCommandEnds(t *testing.T) {
	site := serve(t, plain, hello)
	w := newWorld(t, config.Config{}, nil, site)
	reader, stranger := w.proxy.Open(t.Context(), origin, nil), w.proxy.Open(t.Context(), Origin{Owner: "me", Task: "task2"}, w)
	defer stranger.Close()
	w.address.User = url.UserPassword("halley", stranger.token)
	has(t, w.send("GET", site.URL, ""), "407")
	w.address.User = url.UserPassword("halley", reader.token)
	has(t, w.send("GET", site.URL, ""), "hello")
	has(t, w.send("POST", site.URL, ""), "403", "may only read")
	reader.Close()
	w.client.CloseIdleConnections()
	has(t, w.send("GET", site.URL, ""), "407")
}

// talk sends text through a CONNECT, and returns all that comes back.
func (w *world) talk(address, text string, secured bool) string {
	name, _, _ := net.SplitHostPort(address)
	conn, err := net.Dial("tcp", w.address.Host)
	must(w.t, err)
	defer conn.Close()
	must(w.t, askForTunnel(conn, bufio.NewReader(conn), address, w.address.User))
	if secured {
		conn = tls.Client(conn, &tls.Config{RootCAs: w.client.Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: name})
	}
	fmt.Fprint(conn, text)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func TestRawTunnelsAndWebSocketsNeedAGrant(t *testing.T) {
	upgrades := func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\ncredential=%q", r.Header.Get("Authorization"))
	}
	const handshake = "GET /live HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade, close\r\nUpgrade: websocket\r\n\r\n"
	for secured, site := range map[bool]*site{false: serve(t, plain, upgrades), true: serve(t, secure, upgrades)} {
		w := newWorld(t, config.Config{}, fixedSecrets{secretFor(site.address())}, site)
		w.talk(site.address(), "SSH-2.0-test\r\n\r\n", secured)
		has(t, w.talk(site.address(), fmt.Sprintf(handshake, site.address()), secured), "403")
		held := w.session.TakeUnsent()
		if len(held) != 2 || held[0].Target.Method != "CONNECT" || held[1].Target.Method != "WEBSOCKET" || site.connections.Load() != 0 {
			t.Fatalf("%+v are held, after %d connections", held, site.connections.Load())
		}
		w.grant()
		has(t, w.talk(site.address(), "SSH-2.0-test\r\n\r\n", secured), "400 Bad Request")
		has(t, w.send("GET", site.URL, "", "Connection", "Upgrade", "Upgrade", "websocket"), "101", `credential=""`)
	}
}

func TestCommandsGoThroughACompanysProxyExceptToPrivateHosts(t *testing.T) {
	site := serve(t, secure, hello)
	// Only the proxy knows this name, which the site's certificate has.
	const far = "example.com:443"
	var tunnels atomic.Int32
	company := serve(t, plain, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != far || r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", site.address())
		if err != nil {
			return
		}
		tunnels.Add(1)
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		splice(client, server)
	})
	w := newWorld(t, config.Config{Network: config.Network{Proxy: "http://u:p@" + company.address(), Allow: []string{far}}}, nil, site)
	w.grant()
	for _, host := range []string{far, site.address()} {
		has(t, w.send("GET", "https://"+host, ""), "hello")
		has(t, w.send("POST", "https://"+host, "x"), "hello")
		has(t, w.talk(host, "SSH-2.0-test\r\n\r\n", true), "400 Bad Request")
	}
	if tunnels.Load() != 3 || company.connections.Load() != 3 {
		t.Errorf("the proxy made %d tunnels in %d connections, and only the far host's are its", tunnels.Load(), company.connections.Load())
	}
}

func TestAPushSaysWhatItChanges(t *testing.T) {
	none, old, next := strings.Repeat("0", 40), strings.Repeat("a", 40), strings.Repeat("b", 40)
	var body string
	for _, line := range []string{old + " " + next + " refs/heads/main\x00report-status", old + " " + none + " refs/tags/v1"} {
		body += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	has(t, strings.Join(pushedReferences([]byte(body+"0000PACK")), ";"), "move refs/heads/main from aaaaaaaaaaaa to bbbbbbbbbbbb;delete refs/tags/v1")
}

func TestAGrantedWriteDoesNotOvertakeAHeldOne(t *testing.T) {
	site := serve(t, plain, hello)
	w := newWorld(t, config.Config{}, nil, site)
	w.send("PUT", site.URL+"/1", "x")
	w.granted.Store(true)
	w.session.TakeUnsent()
	has(t, w.send("DELETE", site.URL+"/2", ""), "Halley-Proxy: held")
	w.session.Proceed()
	has(t, w.send("DELETE", site.URL+"/3", ""), "Halley-Proxy: held")
	w.session.TakeUnsent()
	w.session.Proceed()
	has(t, w.send("DELETE", site.URL+"/4", ""), "hello")

	w.granted.Store(false)
	w.send("PUT", site.URL+"/5", "x")
	w.granted.Store(true)
	dropped := w.session.Halt()
	has(t, w.send("DELETE", site.URL+"/6", ""), "Halley-Proxy: refused", "was dropped")
	if len(dropped) != 1 || site.connections.Load() != 1 {
		t.Errorf("%v were dropped, and the site had %d connections", dropped, site.connections.Load())
	}
	has(t, w.send("GET", site.URL, ""), "hello")
}

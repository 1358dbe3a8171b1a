package egress

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"testing"
	"time"

	"halley/internal/config"
)

func tellsCredential(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		return
	}
	_, password, _ := r.BasicAuth()
	fmt.Fprintf(w, "bearer=%t basic=%t", r.Header.Get("Authorization") == "Bearer "+token, password == token)
}

func TestCredentialGoesToItsHostAlone(t *testing.T) {
	own, other := serve(t, secure, tellsCredential), serve(t, secure, tellsCredential)
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor(own.address())}, own, other)
	has(t, w.send("GET", own.URL, "", "Authorization", "token halley-placeholder"), "bearer=true")
	has(t, w.send("GET", own.URL+"/r.git/info/refs?service=git-upload-pack", ""), "basic=true")
	has(t, w.send("GET", other.URL, ""), "bearer=false")
	has(t, w.send("GET", own.URL+"?to="+other.URL, ""), "bearer=false")
	has(t, w.send("GET", own.URL, "", "Host", other.address()), "403", "Host header")
	has(t, w.send("GET", other.URL, "", "Host", own.address()), "403", "Host header")
	has(t, w.send("TRACE", own.URL, ""), "403", "no TRACE")
	has(t, w.send("GET", own.URL, "", "X-HTTP-Method-Override", "trace"), "403", "no TRACE")

	client := w.proxy.Client(origin)
	has(t, whole(client.Get(own.URL+"?to=/moved")), "bearer=true")
	has(t, whole(client.Get(own.URL+"?to="+other.URL)), "bearer=false")
	has(t, whole(client.Get(other.URL+"?to="+own.URL)), "bearer=false")
	has(t, whole(client.Post(own.URL+"?to=/again", "text/plain", strings.NewReader("once"))), "307")
}

func TestWhichURLsASecretFits(t *testing.T) {
	network := config.Network{AllowPrivate: []string{vpnRange, "wiki.lan", "10.0.0.5:9000"}}
	secrets := fixedSecrets{secretFor("github.com"), secretFor("a.test:80"), secretFor("wiki.lan:80"), secretFor("10.0.0.5:9000")}
	w := newWorld(t, config.Config{Network: network}, secrets)
	for address, want := range map[string]int{
		"https://github.com/x": 1, "https://GitHub.com.:443/x": 1, "https://api.github.com/user": 1, "http://wiki.lan": 1, "http://10.0.0.5:9000": 1,
		"http://github.com": 0, "http://github.com:443": 0, "https://github.com:8443": 0, "https://gist.github.com": 0,
		"https://github.com.a.test": 0, "https://github.com@a.test": 0, "http://a.test": 0, "http://10.0.0.5:9001": 0,
	} {
		parsed, _ := url.Parse(address)
		if got, err := w.proxy.secretsFor(t.Context(), origin.Owner, parsed); err != nil || len(got) != want {
			t.Errorf("%s gets %v (%v), want %d", address, got, err, want)
		}
	}
	has(t, strings.Join(w.session.Environment("127.0.0.1:1"), " "), "GH_TOKEN=halley-placeholder", "NO_PROXY=localhost,127.0.0.1")
}

func echoes(w http.ResponseWriter, r *http.Request) {
	echo := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch r.URL.Path {
	case "/headers":
		w.Header().Set("Echo", echo)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Late")
		fmt.Fprint(w, "<>")
		w.Header().Set("Late", echo)
	case "/bytes":
		for _, r := range "<" + echo + ">" {
			fmt.Fprint(w, string(r))
			w.(http.Flusher).Flush()
		}
	case "/encoded":
		fmt.Fprintf(w, "<%s %s>", url.QueryEscape(echo), base64.StdEncoding.EncodeToString([]byte(echo)))
	case "/gzip":
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprintf(packed, "<%s>", echo)
		packed.Close()
	case "/br":
		w.Header().Set("Content-Encoding", "br")
		fmt.Fprint(w, "opaque")
	case "/range":
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("<"+echo+">"))
	case "/garbled":
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(conn, "<%s>\r\n\r\n", echo)
		conn.Close()
	}
}

func TestEchoesAreMasked(t *testing.T) {
	site := serve(t, secure, echoes)
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor(site.address())}, site)
	for _, client := range []*http.Client{w.client, w.proxy.Client(origin)} {
		for _, path := range []string{"/headers", "/bytes", "/encoded", "/gzip", "/range", "/garbled"} {
			got := whole(client.Do(newRequest(t, "GET", site.URL+path, "", "Range", "bytes=0-8", "Accept-Encoding", "br, gzip")))
			has(t, got, "<", ">")
			lacks(t, got, token[:6])
			lacks(t, got, base64.StdEncoding.EncodeToString([]byte(token[:9])))
		}
	}
	has(t, w.send("GET", site.URL+"/br", ""), "502", "cannot be masked")

	request := newRequest(t, "GET", site.URL+"/headers", "")
	whole(w.client.Do(request.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			t.Errorf("an early response came through: %v", header)
			return nil
		},
	}))))
	w.send("GET", site.URL+"/?key="+url.QueryEscape(token), "")
	lacks(t, fmt.Sprint(w.traffic(origin.Task)), token[:6])
}

func TestOtherHostsKeepRangesAndTheirOwnEncodings(t *testing.T) {
	site := serve(t, secure, echoes)
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor("a.test")}, site)
	has(t, w.send("GET", site.URL+"/range", "", "Range", "bytes=1-1"), "206", "Content-Range: bytes 1-1/2")
	has(t, w.send("GET", site.URL+"/gzip", ""), "Content-Encoding: gzip", "\x1f\x8b")
	has(t, w.send("HEAD", site.URL+"/range", ""), "Content-Length: 2")
}

func TestACommandsOwnCredentialIsKept(t *testing.T) {
	site := serve(t, secure, tellsCredential)
	w := newWorld(t, config.Config{}, fixedSecrets{secretFor(site.address())}, site)
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for header, replaced := range map[string]bool{
		"Bearer session-abc": false, basic("me:mine"): false,
		"": true, "Bearer": true, "Bearer None": true, "Bearer [secret key]": true,
		basic("me:" + placeholder): true, basic(placeholder + ":x"): true, basic("me:"): true,
	} {
		if got := w.send("GET", site.URL, "", "Authorization", header); !strings.Contains(got, fmt.Sprint("bearer=", replaced)) {
			t.Errorf("%q gave %q", header, got)
		}
	}
}

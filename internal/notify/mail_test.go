package notify_test

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/multipart"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"halley/internal/notify"
)

const mailPassword = "PASSWORD=s3cret word"

// postOffice is an SMTP server that takes mail only from ada, once she has signed in.
type postOffice struct {
	port      int
	authority string
	letters   chan letter
	full      atomic.Bool
}

type letter struct {
	to        []string
	encrypted bool
	raw       []byte
}

type mailSession struct {
	office   *postOffice
	conn     *smtp.Conn
	signedIn bool
	to       []string
}

func (*mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *mailSession) Reset()                 { s.to = nil }
func (*mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		if s.signedIn = username == "ada@example.com" && "PASSWORD="+password == mailPassword; !s.signedIn {
			return errors.New("wrong password " + password)
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if s.office.full.Load() {
		return &smtp.SMTPError{Code: 552, Message: "Mailbox full"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(content io.Reader) error {
	raw, err := io.ReadAll(content)
	_, encrypted := s.conn.TLSConnectionState()
	s.office.letters <- letter{s.to, encrypted, raw}
	return err
}

func newPostOffice(t *testing.T, security string) *postOffice {
	office := &postOffice{letters: make(chan letter, 10), authority: filepath.Join(t.TempDir(), "ca.pem")}
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	if err := os.WriteFile(office.authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) { return &mailSession{office: office, conn: conn}, nil }))
	server.AllowInsecureAuth, server.ErrorLog, server.MaxLineLength = true, log.New(io.Discard, "", 0), 1000
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	office.port = listener.Addr().(*net.TCPAddr).Port
	switch secure := (&tls.Config{Certificates: lender.TLS.Certificates}); security {
	case "tls":
		listener = tls.NewListener(listener, secure)
	case "starttls":
		server.TLSConfig = secure
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return office
}

func (o *postOffice) settings(security string) string {
	return fmt.Sprintf(`network.ca_file = %q
		notify.smtp = { host = "127.0.0.1", port = %d, security = %q, username = "ada@example.com", password_env = "PASSWORD" }`, o.authority, o.port, security)
}

func TestMailArrivesWhole(t *testing.T) {
	for _, security := range []string{"starttls", "tls", "none"} {
		t.Run(security, func(t *testing.T) {
			office := newPostOffice(t, security)
			w := newWorld(t, office.settings(security), mailPassword)
			answer := "Zwölf.\n.\nQUIT\n<b>" + strings.Repeat("long ", 500) + "line"
			longName := strings.Repeat("报", 80) + ".md"
			w.task("Größe\r\nBcc: eve@example.com", "Bo <bo@example.com>").answer(answer, "sub/a\"\r\nX: y.bin", "\x00\xff\r\n", longName, "# 报告", "empty", "")
			w.pass(0)
			sent := w.only(notify.Sent)
			got := <-office.letters
			message := must(mail.ReadMessage(bytes.NewReader(got.raw)))
			if fmt.Sprint(got.to) != "[bo@example.com]" || got.encrypted != (security != "none") || message.Header.Get("Bcc") != "" {
				t.Errorf("to %v, encrypted %v: %v", got.to, got.encrypted, message.Header)
			}
			wantText(t, decoded(message.Header.Get("Subject")), "Done: Größe Bcc: eve@example.com")
			wantText(t, message.Header.Get("Message-ID"), sent.ID)

			_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
			w.check(err)
			parts := multipart.NewReader(message.Body, parameters["boundary"])
			text := must(parts.NextPart())
			wantText(t, text.Header.Get("Content-Type"), "text/plain")
			wantText(t, strings.ReplaceAll(string(must(io.ReadAll(text))), "\r\n", "\n"), answer)
			for _, want := range [][2]string{{"a_ X_ y.bin", "\x00\xff\r\n"}, {longName, "# 报告"}, {"empty", ""}} {
				part := must(parts.NextPart())
				if got := [2]string{decoded(part.FileName()), string(must(io.ReadAll(base64.NewDecoder(base64.StdEncoding, part))))}; got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestRefusedMailIsTriedAgain(t *testing.T) {
	office := newPostOffice(t, "starttls")
	w := newWorld(t, office.settings("starttls"), mailPassword)
	office.full.Store(true)
	w.task("Report", "bo@example.com").answer("Done.")
	w.pass(0)
	wantText(t, w.only(notify.Pending).Detail, "552", "Mailbox full")
	office.full.Store(false)
	w.pass(week)
	if w.only(notify.Sent); len(office.letters) != 1 {
		t.Errorf("%d letters arrived", len(office.letters))
	}
}

func TestMailFaultsAreNamed(t *testing.T) {
	plain, secure := newPostOffice(t, "none"), newPostOffice(t, "starttls")
	_, untrusting, _ := strings.Cut(secure.settings("starttls"), "\n")
	for _, c := range []struct{ settings, password, want string }{
		{plain.settings("starttls"), mailPassword, "does not support STARTTLS"},
		{untrusting, mailPassword, "network.ca_file"},
		{secure.settings("starttls"), "PASSWORD=mistyped", "AUTH failed"},
		{secure.settings("tls"), mailPassword, "TLS handshake"},
	} {
		probe := must(newWorld(t, c.settings, c.password).Try(t.Context(), []string{"bo@example.com"}))[0]
		wantText(t, probe.Error, c.want)
		wantNone(t, probe.Error, "mistyped")
	}
	if len(plain.letters)+len(secure.letters) > 0 {
		t.Error("a letter was sent")
	}
}

package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	netmail "net/mail"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
)

const mailTextBytes = 256 << 10

func (o *Outbox) sendMail(ctx context.Context, to destination, m message) error {
	letter, err := o.letter(to, m)
	if err != nil {
		return err
	}
	client, err := o.mailClient(ctx, to.token)
	if err != nil {
		return err
	}
	// Once the server has the message, a fault in the goodbye must not send it again.
	if err := client.DialAndSendWithContext(ctx, letter); err != nil && !letter.IsDelivered() {
		return fmt.Errorf("The mail server at %s did not take it: %w.%s", client.ServerAddr(), err, certificateAdvice(err))
	}
	return nil
}

func (o *Outbox) letter(to destination, m message) (*mail.Msg, error) {
	sender, err := netmail.ParseAddress(o.cfg.Notify.SMTP.Filled().From)
	if err != nil {
		return nil, err
	}
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(sender)
	if err := letter.To(to.Target); err != nil {
		return nil, err
	}
	letter.Subject(headerLine(m.Title, titleBytes))
	letter.SetMessageIDWithValue(m.ID + ".halley" + sender.Address[strings.LastIndex(sender.Address, "@"):])
	letter.SetDateWithValue(m.Time)
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.text(mailTextBytes))
	for _, f := range m.Files {
		if f.Omitted == "" {
			letter.AttachReadSeeker(f.fileName(), bytes.NewReader(f.Content))
		}
	}
	return letter, nil
}

// mailClient returns a client whose connection ends with ctx.
func (o *Outbox) mailClient(ctx context.Context, password string) (*mail.Client, error) {
	server := o.cfg.Notify.SMTP.Filled()
	secure, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	secure.ServerName = server.Host
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: silenceLimit}).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		// The library neither watches the context once it is connected, nor hangs up if the greeting fails.
		context.AfterFunc(ctx, func() { conn.Close() })
		if server.Security == "tls" {
			return tls.Client(&greetedConn{Conn: conn}, secure), nil
		}
		return &greetedConn{Conn: conn}, nil
	}
	policy := mail.NoTLS
	if server.Security == "starttls" {
		policy = mail.TLSMandatory
	}
	options := []mail.Option{
		mail.WithPort(server.Port), mail.WithTLSPolicy(policy), mail.WithTLSConfig(secure), mail.WithDialContextFunc(dial), mail.WithTimeout(attemptLimit),
	}
	if server.Username != "" {
		options = append(options, mail.WithUsername(server.Username), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return mail.NewClient(server.Host, options...)
}

// greetedConn gives up early on a server that says nothing at all, such as one
// that expects TLS from the first byte. Later replies may be slow: giving up on
// one would send the message twice.
type greetedConn struct {
	net.Conn
	greeted bool
}

func (c *greetedConn) Read(p []byte) (int, error) {
	var deadline time.Time
	if !c.greeted {
		c.greeted, deadline = true, time.Now().Add(silenceLimit)
	}
	if err := c.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

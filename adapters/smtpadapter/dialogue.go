package smtpadapter

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
)

// How long QUIT may delay an outcome.
const quitTime = time.Second

// Execute holds the dialogue itself, since go-mail's client does not heed a
// context once it is connected, and reports a failed RSET after a delivery as an error.
func (d driver) Execute(ctx context.Context, call adapters.Call) (adapters.Reply, error) {
	l, err := d.compose(call)
	if err != nil {
		return adapters.Reply{}, engine.Permanent(err)
	}
	return adapters.Reply{ResourceID: l.id}, d.deliver(ctx, call, l)
}

func (d driver) deliver(ctx context.Context, call adapters.Call, l letter) error {
	server, err := url.Parse(call.Destination.URL)
	if err != nil {
		return engine.Permanent(err)
	}
	// Whatever an attempt's timeout cuts short is unknown. So all before the dot gets
	// half the time, and a server that stalls there is simply tried again.
	var beforeDot time.Time
	if deadline, ok := ctx.Deadline(); ok {
		beforeDot = time.Now().Add(time.Until(deadline) / 2)
	}
	dialer := net.Dialer{Deadline: beforeDot}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), defaultPorts[server.Scheme])))
	if err != nil {
		return engine.NotApplied(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(beforeDot) // it fails only on a closed connection, as the next read will

	// A refusal here is about us, not the message, and an operator can mend it.
	client, err := d.open(conn, server, call.Secrets[SlotPassword])
	if err != nil {
		return engine.NotApplied(fmt.Errorf("open a session with %s: %w", server.Host, err))
	}
	data, err := begin(client, l)
	if replyCode(err) != 0 || errors.Is(err, errNoUTF8) {
		quit(ctx, conn, client) // never once the message has begun, where a command would send the dot
	}
	if isPermanent(err) {
		return engine.Permanent(err)
	}
	if err != nil {
		return engine.NotApplied(err)
	}

	_ = conn.SetDeadline(time.Time{})
	err = data.Close()
	if err == nil || replyCode(err) != 0 {
		quit(ctx, conn, client)
	}
	switch kind := replyCode(err) / 100; {
	case err == nil, kind == 2:
		return nil
	case kind == 4:
		return engine.NotApplied(fmt.Errorf("the server put the message off: %w", err))
	case kind == 5:
		return engine.Permanent(fmt.Errorf("the server refused the message: %w", err))
	}
	return engine.Unknown(fmt.Errorf("the message was sent, but the server did not answer: %w", err))
}

// quit ends a dialogue whose outcome is known. It leaves time to report that, or a refusal would become unknown.
func quit(ctx context.Context, conn net.Conn, client *smtp.Client) {
	wait := quitTime
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	_ = conn.SetDeadline(time.Now().Add(wait))
	_ = client.Quit()
}

func (d driver) open(conn net.Conn, server *url.URL, password adapters.Secret) (*smtp.Client, error) {
	secure := cmp.Or(d.cfg.TLS, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
	secure.ServerName = cmp.Or(secure.ServerName, server.Hostname())
	if server.Scheme == schemeTLS {
		conn = tls.Client(conn, secure)
	}
	client, err := smtp.NewClient(conn, server.Hostname())
	if err == nil {
		err = client.Hello(d.domain)
	}
	if err == nil && server.Scheme == schemeStartTLS {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return nil, errors.New("the server does not offer STARTTLS")
		}
		err = client.StartTLS(secure)
	}
	if err != nil || d.cfg.Username == "" {
		return client, err
	}
	_, offered := client.Extension("AUTH")
	switch mechanisms := strings.Fields(strings.ToUpper(offered)); {
	case slices.Contains(mechanisms, "PLAIN"):
		return client, client.Auth(smtp.PlainAuth("", d.cfg.Username, password.Reveal(), server.Hostname(), false))
	case slices.Contains(mechanisms, "LOGIN"):
		return client, client.Auth(smtp.LoginAuth(d.cfg.Username, password.Reveal(), server.Hostname(), false))
	}
	return nil, errors.New("the server offers neither PLAIN nor LOGIN authentication")
}

var errNoUTF8 = errors.New("the message has an address that is not ASCII, and the server does not offer SMTPUTF8")

// errNoRoom is a 552 to RCPT, which RFC 5321 (section 4.5.3.1.10) has a client take for the temporary 452.
var errNoRoom = errors.New("the server has no room for it now")

// isPermanent judges a failure before the final dot. A 530 asks for authentication, which an operator can mend.
func isPermanent(err error) bool {
	code := replyCode(err)
	return errors.Is(err, errNoUTF8) || (code/100 == 5 && code != 530 && !errors.Is(err, errNoRoom))
}

// begin sends all but the final dot. If any recipient is refused, nobody gets the message.
func begin(client *smtp.Client, l letter) (io.Closer, error) {
	needed := l.needsUTF8()
	if offered, _ := client.Extension("SMTPUTF8"); needed && !offered {
		return nil, errNoUTF8
	}
	client.SkipSMTPUTF8(!needed) // a relay may bounce a message that asks for it, if the next server lacks it
	if err := client.Mail(l.from); err != nil {
		return nil, fmt.Errorf("the sender %s: %w", l.from, err)
	}
	for _, to := range l.to {
		err := client.Rcpt(to)
		if replyCode(err) == 552 {
			err = fmt.Errorf("%w: %w", errNoRoom, err)
		}
		if err != nil {
			return nil, fmt.Errorf("the recipient %s: %w", to, err)
		}
	}
	data, err := client.Data()
	if err == nil {
		_, err = data.Write(l.data)
	}
	if err == nil {
		err = client.Text.W.Flush()
	}
	if err != nil {
		return nil, fmt.Errorf("send the message: %w", err)
	}
	return data, nil
}

// replyCode returns the code with which the server refused, or 0.
func replyCode(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

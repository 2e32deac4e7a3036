// Package fakesmtp stands in for a mail server.
package fakesmtp

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/internal/dev/standin"
)

// Stage is a point in the dialogue.
type Stage string

// The stages before the final dot.
const (
	AtHello Stage = "EHLO"
	AtAuth  Stage = "AUTH"
	AtMail  Stage = "MAIL"
	AtRcpt  Stage = "RCPT"
	AtData  Stage = "DATA" // once the message has begun
)

// Server keeps the messages that it accepts. A message's key is its Message-ID, up to the @.
type Server struct {
	standin.Book

	URL       string
	Password  string
	ClientTLS *tls.Config // trusts the server
	// Trouble is asked at each stage before the dot. ErrCut closes the connection, and any other error is the reply.
	Trouble atomic.Pointer[func(Stage) error]

	username string
	server   *smtp.Server
	listener net.Listener
	closed   chan struct{}
	serving  sync.WaitGroup

	mu       sync.Mutex
	messages []Message
}

// ErrCut is the trouble that closes a connection.
var ErrCut = errors.New("cut the connection")

// Message is a message that was accepted.
type Message struct {
	From string
	To   []string
	Data []byte
}

// Start starts a server for one of the adapter's schemes. With a username it demands authentication.
func Start(scheme, username string) (*Server, error) {
	serverTLS, clientTLS, err := selfSigned()
	if err != nil {
		return nil, err
	}
	listener, err := standin.Listen()
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: scheme + "://" + listener.Addr().String(), Password: rand.Text(), ClientTLS: clientTLS,
		username: username, closed: make(chan struct{}),
	}
	s.server = smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		session := &session{server: s, conn: conn}
		return session, session.reach(AtHello)
	}))
	s.server.ErrorLog, s.server.EnableSMTPUTF8 = log.New(io.Discard, "", 0), true
	switch scheme {
	case "smtps":
		listener = tls.NewListener(listener, serverTLS)
	case "smtp":
		s.server.TLSConfig = serverTLS
	}
	s.listener = listener
	s.serving.Go(func() { _ = s.server.Serve(listener) })
	return s, nil
}

// Close stops the server, and cuts its connections.
func (s *Server) Close() {
	close(s.closed)
	_ = s.server.Close()
	_ = s.listener.Close() // Serve may not have taken it yet
	s.serving.Wait()
}

// Messages returns the messages that were accepted, in order.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Prepare implements adaptertest.Sandbox.
func (s *Server) Prepare(scenario adaptertest.Scenario, call *adapters.Call) error {
	if scenario == adaptertest.Redirect {
		return errors.ErrUnsupported
	}
	s.Script(call.Key, scenario)
	call.Destination = adapters.Destination{Name: "server", URL: s.URL}
	call.Secrets = map[string]adapters.Secret{"password": adapters.NewSecret(s.Password)}
	call.Payload = json.RawMessage(`{"to": ["reader@sandbox.example"], "subject": "Hello", "text": "Hello.\n.\nThat was a dot."}`)
	return nil
}

type session struct {
	server        *Server
	conn          *smtp.Conn
	authenticated bool
	message       Message
	cutAfterReply bool
}

func (s *session) reach(stage Stage) error {
	trouble := s.server.Trouble.Load()
	if trouble == nil {
		return nil
	}
	err := (*trouble)(stage)
	if errors.Is(err, ErrCut) {
		_ = s.conn.Conn().Close()
	}
	return err
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, username, password string) error {
		if s.authenticated = username == s.server.username && password == s.server.Password; !s.authenticated {
			// It echoes the credential, as a careless server would.
			return &smtp.SMTPError{Code: 535, Message: "no user has the password " + password}
		}
		return s.reach(AtAuth)
	}), nil
}

func (s *session) Mail(from string, _ *smtp.MailOptions) error {
	if s.server.username != "" && !s.authenticated {
		return &smtp.SMTPError{Code: 530, Message: "authenticate first"}
	}
	s.message = Message{From: from}
	return s.reach(AtMail)
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.message.To = append(s.message.To, to)
	return s.reach(AtRcpt)
}

func (s *session) Data(r io.Reader) (err error) {
	if err := s.reach(AtData); err != nil {
		return err
	}
	if s.message.Data, err = io.ReadAll(r); err != nil {
		return err
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(s.message.Data))
	if err != nil {
		return err
	}
	key, _, _ := strings.Cut(strings.TrimPrefix(parsed.Header.Get("Message-ID"), "<"), "@")
	scenario := s.server.Receive(key)
	switch scenario {
	case adaptertest.Reject:
		return &smtp.SMTPError{Code: 554, Message: "refused"}
	case adaptertest.Busy:
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	case standin.CutRequest:
		return errors.Join(ErrCut, s.conn.Conn().Close())
	default:
	}
	s.server.mu.Lock()
	s.server.messages = append(s.server.messages, s.message)
	s.server.mu.Unlock()
	s.server.Applied(key)

	switch scenario {
	case adaptertest.Hang:
		<-s.server.closed
	case adaptertest.LoseReply:
		_ = s.conn.Conn().Close()
	default:
		s.cutAfterReply = scenario == standin.CutReply
	}
	return nil
}

// Reset follows the reply to a message.
func (s *session) Reset() {
	if s.cutAfterReply {
		_ = s.conn.Conn().Close()
	}
}

func (*session) Logout() error { return nil }

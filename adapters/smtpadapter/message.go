package smtpadapter

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/payload"
)

// Message is the payload of a call. It needs a recipient, and Text, HTML or both.
type Message struct {
	To      []string `json:"to,omitempty"`
	Cc      []string `json:"cc,omitempty"`
	Bcc     []string `json:"bcc,omitempty"`
	ReplyTo string   `json:"reply_to,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Text    string   `json:"text,omitempty"`
	HTML    string   `json:"html,omitempty"`

	Headers     map[string]string `json:"headers,omitempty"`
	Attachments []Attachment      `json:"attachments,omitempty"`
}

// Attachment is a file in a message.
type Attachment struct {
	Name        string `json:"name"`
	ContentType string `json:"content_type,omitempty"` // by default, from the name
	Content     []byte `json:"content"`                // base64 in JSON
}

// Effect declares the effect of the adapter with the given id, for Go code that
// enqueues or calls it. The result's ResourceID is the Message-ID.
func Effect(id string, opts ...engine.EffectOption) *engine.Effect[adapters.Envelope[Message], adapters.Result[struct{}]] {
	return engine.NewEffect[adapters.Envelope[Message], adapters.Result[struct{}]](id, opts...)
}

const (
	// RFC 5321 promises no more recipients than this, and a message is never split.
	maxRecipients = 100
	// A header that has no place to fold must fit RFC 5322's longest line.
	maxHeader = 900
	maxLine   = 998
)

var (
	headerName = regexp.MustCompile(`^[!-9;-~]{1,76}$`)
	ownHeader  = regexp.MustCompile(`(?i)^(from|sender|to|cc|bcc|reply-to|subject|date|message-id|mime-version|return-path|content-.*|resent-.*)$`)
)

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
}

func (m Message) check() error {
	recipients := slices.Concat(m.To, m.Cc, m.Bcc)
	switch {
	case len(recipients) == 0:
		return errors.New("the message has no recipient")
	case len(recipients) > maxRecipients:
		return fmt.Errorf("the message has %d recipients, over the limit of %d", len(recipients), maxRecipients)
	case m.Text == "" && m.HTML == "":
		return errors.New("the message has neither text nor html")
	}
	fields := [][2]string{{"the subject", m.Subject}, {"reply_to", m.ReplyTo}}
	for _, address := range recipients {
		fields = append(fields, [2]string{"a recipient", address})
	}
	for name, value := range m.Headers {
		if !headerName.MatchString(name) {
			return fmt.Errorf("%.80q is not the name of a header", name)
		}
		if ownHeader.MatchString(name) {
			return fmt.Errorf("the header %q is the adapter's own: leave it out", name)
		}
		fields = append(fields, [2]string{fmt.Sprintf("the header %q", name), value})
	}
	for _, file := range m.Attachments {
		if _, _, err := mime.ParseMediaType(file.ContentType); file.Name == "" || (file.ContentType != "" && err != nil) {
			return errors.New("an attachment has no name, or a content_type that is not like text/csv")
		}
		fields = append(fields, [2]string{"an attachment's name", file.Name}, [2]string{"an attachment's content_type", file.ContentType})
	}
	for _, field := range fields {
		if hasControl(field[1]) {
			return fmt.Errorf("%s holds a line break or another control character", field[0])
		}
		if len(field[1]) > maxHeader {
			return fmt.Errorf("%s is %d bytes, over the limit of %d", field[0], len(field[1]), maxHeader)
		}
	}
	return nil
}

// letter is a message that is ready for the wire.
type letter struct {
	id, from string
	to       []string
	data     []byte
}

// needsUTF8 is true for an address outside ASCII. All other text has been encoded.
func (l letter) needsUTF8() bool {
	return !isASCII(l.from+strings.Join(l.to, "")) || !isASCII(string(l.data))
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

func (d driver) compose(call adapters.Call) (l letter, err error) {
	m, err := payload.DecodeStrictly[Message](call.Payload)
	if err != nil {
		return l, fmt.Errorf(`the payload is not like {"to": ["a@shop.example"], "subject": "", "text": ""}: %w`, err)
	}
	if err := m.check(); err != nil {
		return l, err
	}
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	l.id = call.Key + "@" + d.domain
	msg.SetMessageIDWithValue(l.id)
	if err := errors.Join(msg.From(d.cfg.From), m.address(msg), m.fill(msg)); err != nil {
		return l, err
	}
	var data bytes.Buffer
	_, err = msg.WriteTo(&data)
	from, fromErr := msg.GetSender(false)
	to, toErr := msg.GetRecipients()
	l.from, l.to, l.data = from, to, data.Bytes()
	return l, errors.Join(err, fromErr, toErr, checkLines(l.data))
}

// checkLines finds what encoding has made too long: go-mail does not fold the headers of an attachment.
func checkLines(data []byte) error {
	for line := range bytes.Lines(data) {
		if size := len(line) - len("\r\n"); size > maxLine {
			return fmt.Errorf("the line %.40q is %d bytes once encoded, over the limit of %d: shorten the attachment's name", line, size, maxLine)
		}
	}
	return nil
}

func (m Message) address(msg *mail.Msg) error {
	errs := []error{msg.To(m.To...), msg.Cc(m.Cc...), msg.Bcc(m.Bcc...)}
	if m.ReplyTo != "" {
		errs = append(errs, msg.ReplyTo(m.ReplyTo))
	}
	return errors.Join(errs...)
}

func (m Message) fill(msg *mail.Msg) error {
	msg.Subject(m.Subject)
	for name, value := range m.Headers {
		msg.SetGenHeader(mail.Header(name), value)
	}
	if m.Text == "" {
		msg.SetBodyString(mail.TypeTextHTML, m.HTML)
	} else if msg.SetBodyString(mail.TypeTextPlain, m.Text); m.HTML != "" {
		msg.AddAlternativeString(mail.TypeTextHTML, m.HTML)
	}
	for _, file := range m.Attachments {
		if err := file.attachTo(msg); err != nil {
			return err
		}
	}
	return nil
}

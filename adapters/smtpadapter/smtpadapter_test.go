package smtpadapter_test

import (
	"bytes"
	"context"
	"encoding/json"
	"mime"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/adaptertest"
	"github.com/towpath-dev/towpath/adapters/smtpadapter"
	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/dev/fakesmtp"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/retry"
	"github.com/towpath-dev/towpath/internal/testutil/pgtest"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func start(t *testing.T, scheme, username string, edits ...func(*smtpadapter.Config)) (adapters.Adapter, *fakesmtp.Server) {
	t.Helper()
	server, err := fakesmtp.Start(scheme, username)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cfg := smtpadapter.Config{ID: "mail", URL: server.URL, From: "Shop <orders@shop.example>", Username: username, TLS: server.ClientTLS}
	for _, edit := range edits {
		edit(&cfg)
	}
	a, err := smtpadapter.New(cfg)
	require.NoError(t, err)
	return a, server
}

// send returns the class of one call.
func send(ctx context.Context, a adapters.Adapter, server *fakesmtp.Server, s adaptertest.Scenario, edits ...func(*adapters.Call)) (retry.Class, error) {
	call := adapters.Call{Key: "key"}
	_ = server.Prepare(s, &call)
	for _, edit := range edits {
		edit(&call)
	}
	_, err := a.Driver.Execute(ctx, call)
	class, _ := retry.Classify(err)
	return class, err
}

func TestTheDriverEarnsItsCertificateUnderEachScheme(t *testing.T) {
	t.Parallel()
	for scheme, username := range map[string]string{"smtp": "shop", "smtps": "shop", "smtp+insecure": ""} {
		a, _ := start(t, scheme, username)
		c, err := a.Certify(t.Context())
		require.NoError(t, err)
		require.NoError(t, c.Err())
	}
}

func TestTheOutcomeGoesByHowFarTheDialogueGot(t *testing.T) {
	t.Parallel()
	later, never := &smtp.SMTPError{Code: 451}, &smtp.SMTPError{Code: 550}
	for stage, refused := range map[fakesmtp.Stage]retry.Class{
		fakesmtp.AtHello: retry.NotApplied, fakesmtp.AtAuth: retry.NotApplied, fakesmtp.AtMail: retry.Permanent, fakesmtp.AtRcpt: retry.Permanent,
	} {
		for trouble, want := range map[error]retry.Class{fakesmtp.ErrCut: retry.NotApplied, later: retry.NotApplied, never: refused} {
			a, server := start(t, "smtp", "shop")
			server.Trouble.Store(new(func(at fakesmtp.Stage) error { return map[fakesmtp.Stage]error{stage: trouble}[at] }))
			class, err := send(t.Context(), a, server, adaptertest.Accept)
			require.Equal(t, want, class, "%v at %s: %v", trouble, stage, err)
			require.Empty(t, server.Messages())
		}
	}
	for scenario, want := range map[adaptertest.Scenario]struct {
		class     retry.Class
		delivered int
	}{
		standin.CutRequest: {retry.Unknown, 0}, adaptertest.LoseReply: {retry.Unknown, 1}, standin.CutReply: {retry.Succeeded, 1},
		adaptertest.Busy: {retry.NotApplied, 0}, adaptertest.Reject: {retry.Permanent, 0},
	} {
		a, server := start(t, "smtps", "shop")
		class, err := send(t.Context(), a, server, scenario)
		require.Equal(t, want.class, class, "%s: %v", scenario, err)
		require.Len(t, server.Messages(), want.delivered)
	}
}

func TestACutInTheMiddleOfAMessageIsNotApplied(t *testing.T) {
	t.Parallel()
	a, server := start(t, "smtp+insecure", "")
	server.Trouble.Store(new(func(at fakesmtp.Stage) error { return map[fakesmtp.Stage]error{fakesmtp.AtData: fakesmtp.ErrCut}[at] }))
	// More than the sockets can hold, so the dot cannot have been sent.
	class, err := send(t.Context(), a, server, adaptertest.Accept, func(call *adapters.Call) {
		call.Payload, _ = json.Marshal(smtpadapter.Message{
			To: []string{"a@b.example"}, Text: "a", Attachments: []smtpadapter.Attachment{{Name: "a", Content: make([]byte, 12<<20)}},
		})
	})
	require.Equal(t, retry.NotApplied, class, "%v", err)
	require.Empty(t, server.Messages())
}

func TestAServerThatStallsBeforeTheDotIsLeftBeforeTheAttemptTimesOut(t *testing.T) {
	t.Parallel()
	a, server := start(t, "smtp+insecure", "")
	release := make(chan struct{})
	defer close(release)
	server.Trouble.Store(new(func(fakesmtp.Stage) error { <-release; return fakesmtp.ErrCut }))
	class, err := send(neverDone{t.Context(), time.Now().Add(100 * time.Millisecond)}, a, server, adaptertest.Accept)
	require.Equal(t, retry.NotApplied, class)
	require.ErrorContains(t, err, "timeout")
}

// neverDone has a deadline, but does not end at it.
type neverDone struct {
	context.Context

	deadline time.Time
}

func (c neverDone) Deadline() (time.Time, bool) { return c.deadline, true }

func TestNothingIsSentWithoutTheTLSThatWasAskedFor(t *testing.T) {
	t.Parallel()
	a, server := start(t, "smtp", "shop", func(cfg *smtpadapter.Config) { cfg.TLS = nil })
	class, err := send(t.Context(), a, server, adaptertest.Accept)
	require.Equal(t, retry.NotApplied, class)
	require.ErrorContains(t, err, "certificate")

	a, server = start(t, "smtp+insecure", "")
	_, err = send(t.Context(), a, server, adaptertest.Accept, func(call *adapters.Call) {
		call.Destination.URL = strings.Replace(call.Destination.URL, "+insecure", "", 1)
	})
	require.ErrorContains(t, err, "does not offer STARTTLS")
	require.Empty(t, server.Messages())

	for want, cfg := range map[string]smtpadapter.Config{
		"never sent without TLS": {ID: "a", URL: "smtp+insecure://mail.example", From: "a@b.example", Username: "a"},
		"must begin with smtp":   {ID: "a", URL: "mail.example:587", From: "a@b.example"},
		"begins with xn--":       {ID: "a", URL: "smtp://mail.example", From: "a@bücher.example"},
		"its sender is":          {ID: "a", URL: "smtp://mail.example", From: "a@b.example\r\nBcc: c@d.example"},
	} {
		_, err := smtpadapter.New(cfg)
		require.ErrorContains(t, err, want)
	}
}

func TestABadMessageIsRefusedBeforeAnyConnection(t *testing.T) {
	t.Parallel()
	a, server := start(t, "smtp", "shop")
	server.Trouble.Store(new(func(fakesmtp.Stage) error { t.Error("the server was reached"); return nil }))
	const sneak = "a\r\nBcc: c@d.example"
	type M = smtpadapter.Message
	for want, edit := range map[string]func(*M){
		"the subject holds a line break":      func(m *M) { m.Subject = sneak },
		"a recipient holds a line break":      func(m *M) { m.Cc = []string{"a@b.example\n"} },
		"reply_to holds a line break":         func(m *M) { m.ReplyTo = sneak },
		`the header "X-A" holds a line break`: func(m *M) { m.Headers = map[string]string{"X-A": sneak} },
		"not the name of a header":            func(m *M) { m.Headers = map[string]string{sneak: "a"} },
		"is the adapter's own":                func(m *M) { m.Headers = map[string]string{"message-id": "a"} },
		"name holds a line break":             func(m *M) { m.Attachments = []smtpadapter.Attachment{{Name: sneak}} },
		"not like text/csv":                   func(m *M) { m.Attachments = []smtpadapter.Attachment{{Name: "a", ContentType: sneak}} },
		"no recipient":                        func(m *M) { m.To = nil },
		"over the limit of 100":               func(m *M) { m.Bcc = make([]string, 100) },
		"over the limit of 900":               func(m *M) { m.Subject = strings.Repeat("a", 901) },
		"over the limit of 998":               func(m *M) { m.Attachments = []smtpadapter.Attachment{{Name: strings.Repeat("é", 200)}} },
		"neither text nor html":               func(m *M) { m.Text = "" },
		"nobody":                              func(m *M) { m.To = []string{"nobody"} },
	} {
		m := M{To: []string{"a@b.example"}, Text: "a"}
		edit(&m)
		class, err := send(t.Context(), a, server, adaptertest.Accept, func(call *adapters.Call) { call.Payload, _ = json.Marshal(m) })
		require.Equal(t, retry.Permanent, class, want)
		require.ErrorContains(t, err, want)
	}
}

func TestAMessageArrivesOnceUnderOneMessageIDAndItsPasswordStaysHidden(t *testing.T) {
	t.Parallel()
	a, server := start(t, "smtp", "shop")
	h := testenv.New(t).Host(adapters.Config{}, testenv.Vouched(a))
	h.Vault.Put("mail", "planted-wrong-password")
	h.TurnOn(adapters.Installation{Adapter: "mail", Secrets: map[string]string{smtpadapter.SlotPassword: "mail"}})
	_, err := smtpadapter.Effect("mail").Enqueue(h.Ctx, h.Client, "a", adapters.Envelope[smtpadapter.Message]{Payload: smtpadapter.Message{
		To: []string{"Zoë <reader@b.example>"}, Bcc: []string{"audit@b.example"}, Subject: "Grüße", Text: "a\n.\nb", HTML: "<p>a</p>",
		Attachments: []smtpadapter.Attachment{{Name: "bill.csv", Content: []byte("1,2")}},
	}})
	require.NoError(t, err)
	require.ErrorContains(t, h.Effect("a", engine.EffectDeadLetter).Error, "the password [secret]")

	h.Vault.Put("mail", server.Password)
	server.Script(standin.Any, adaptertest.Busy, adaptertest.LoseReply)
	require.NoError(t, h.Client.RetryEffect(h.Ctx, "a"))
	unknown := h.Effect("a", engine.EffectUnknown)
	received, applied := server.Count(unknown.IdempotencyKey)
	require.Equal(t, []int{2, 1}, []int{received, applied})
	require.Equal(t, "mail:mail:"+unknown.IdempotencyKey+"@shop.example", unknown.Reference)

	got := server.Messages()[0]
	require.Equal(t, "orders@shop.example", got.From)
	require.Equal(t, []string{"reader@b.example", "audit@b.example"}, got.To)
	require.NotContains(t, string(got.Data), "audit@")
	for _, part := range []string{"a\r\n.\r\nb", "<p>a</p>", `filename="bill.csv"`} {
		require.Contains(t, string(got.Data), part)
	}
	parsed, err := mail.ReadMessage(bytes.NewReader(got.Data))
	require.NoError(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
	require.NoError(t, err)
	require.Equal(t, "Grüße", subject)
	h.RequireHidden("planted-wrong-password", server.Password)
}

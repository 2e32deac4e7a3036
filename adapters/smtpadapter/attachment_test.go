package smtpadapter_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/smtpadapter"
	"github.com/towpath-dev/towpath/internal/dev/fakesmtp"
)

func TestAnAttachedMessageIsNeverSentAsBase64UnderItsOwnType(t *testing.T) {
	t.Parallel()
	server, err := fakesmtp.Start("smtp+insecure", "")
	require.NoError(t, err)
	t.Cleanup(server.Close)
	a, err := smtpadapter.New(smtpadapter.Config{ID: "mail", URL: server.URL, From: "orders@shop.example"})
	require.NoError(t, err)

	const plain = "Subject: a=b\r\n\r\n.\r\nHello \r\n"
	long := plain + strings.Repeat("x", 999)
	for i, c := range []struct{ kind, content, wantKind, wantEncoding, want string }{
		{"message/rfc822", plain, "message/rfc822", "8bit", plain},
		{"Message/RFC822", strings.ReplaceAll(plain, "\r", ""), "message/rfc822", "8bit", plain},
		{"multipart/mixed; boundary=b", plain, "multipart/mixed", "8bit", plain},
		{"message/rfc822", long, "application/octet-stream", "base64", long},
		{"message/rfc822", plain + "\xe9", "application/octet-stream", "base64", plain + "\xe9"},
		{"text/csv", "a\n", "text/csv", "base64", "a\n"},
	} {
		payload, err := json.Marshal(smtpadapter.Message{
			To: []string{"a@b.example"}, Text: "See below.",
			Attachments: []smtpadapter.Attachment{{Name: "first.eml", ContentType: c.kind, Content: []byte(c.content)}},
		})
		require.NoError(t, err)
		_, err = a.Driver.Execute(t.Context(), adapters.Call{Key: "key", Destination: adapters.Destination{URL: server.URL}, Payload: payload})
		require.NoError(t, err)

		message, err := mail.ReadMessage(bytes.NewReader(server.Messages()[i].Data))
		require.NoError(t, err)
		_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
		require.NoError(t, err)
		parts := multipart.NewReader(message.Body, params["boundary"])
		_, err = parts.NextRawPart()
		require.NoError(t, err)
		part, err := parts.NextRawPart()
		require.NoError(t, err)
		kind, _, err := mime.ParseMediaType(part.Header.Get("Content-Type"))
		require.NoError(t, err)
		encoding, body := part.Header.Get("Content-Transfer-Encoding"), io.Reader(part)
		if encoding == "base64" {
			body = base64.NewDecoder(base64.StdEncoding, part)
		}
		content, err := io.ReadAll(body)
		require.NoError(t, err)
		require.Equal(t, []string{c.wantKind, c.wantEncoding, c.want}, []string{kind, encoding, string(content)})
	}
}

package smtpadapter

import (
	"bytes"
	"cmp"
	"mime"
	"path/filepath"
	"strings"

	"github.com/wneessen/go-mail"
)

func (a Attachment) attachTo(msg *mail.Msg) error {
	kind, encoding, content := cmp.Or(a.ContentType, mime.TypeByExtension(filepath.Ext(a.Name))), mail.EncodingB64, a.Content
	if mustBeUnencoded(kind) {
		if text, ok := asMailText(content); ok {
			encoding, content = mail.NoEncoding, text
		} else { // not every server can carry it as it is, so it goes as a plain file
			kind = string(mail.TypeAppOctetStream)
		}
	}
	return msg.AttachReader(a.Name, bytes.NewReader(content), mail.WithFileContentType(mail.ContentType(kind)), mail.WithFileEncoding(encoding))
}

// mustBeUnencoded is true of the types that hold other parts, for which RFC 2045 (section 6.4)
// forbids base64. RFC 6532 allows it again for message/global.
func mustBeUnencoded(contentType string) bool {
	kind, _, _ := mime.ParseMediaType(contentType)
	return strings.HasPrefix(kind, "multipart/") || (strings.HasPrefix(kind, "message/") && !strings.HasPrefix(kind, "message/global"))
}

// asMailText ends each line with CRLF, and reports whether any server can carry the result: short lines of ASCII.
func asMailText(content []byte) ([]byte, bool) {
	lines := strings.Split(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n")
	for _, line := range lines {
		if len(line) > maxLine || !isASCII(line) || strings.ContainsAny(line, "\x00\r") {
			return nil, false
		}
	}
	return []byte(strings.Join(lines, "\r\n")), true
}

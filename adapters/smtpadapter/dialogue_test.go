package smtpadapter_test

import (
	"cmp"
	"encoding/json"
	"net/textproto"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/adapters"
	"github.com/towpath-dev/towpath/adapters/smtpadapter"
	"github.com/towpath-dev/towpath/internal/dev/standin"
	"github.com/towpath-dev/towpath/internal/retry"
)

// converse sends a message to a server that gives these replies, by command or ".", and otherwise agrees.
// It returns the commands that the server heard.
func converse(t *testing.T, m smtpadapter.Message, replies map[string]string) (class retry.Class, heard []string) {
	t.Helper()
	listener, err := standin.Listen()
	require.NoError(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		text := textproto.NewConn(conn)
		for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
			line := "."
			if strings.HasPrefix(reply, "354") {
				_, err = text.ReadDotBytes()
			} else {
				line, err = text.ReadLine()
			}
			if err != nil {
				return
			}
			heard = append(heard, line)
			verb, _, _ := strings.Cut(line, " ")
			reply = cmp.Or(replies[verb], map[string]string{"DATA": "354 go on", "QUIT": "221 bye"}[verb], "250 ok")
		}
	}()
	url := "smtp+insecure://" + listener.Addr().String()
	a, err := smtpadapter.New(smtpadapter.Config{ID: "mail", URL: url, From: "orders@shop.example"})
	require.NoError(t, err)
	m.Text = "Grüße"
	payload, err := json.Marshal(m)
	require.NoError(t, err)
	_, err = a.Driver.Execute(t.Context(), adapters.Call{Key: "key", Destination: adapters.Destination{URL: url}, Payload: payload})
	class, _ = retry.Classify(err)
	require.NoError(t, listener.Close())
	<-done
	return class, heard
}

func TestSMTPUTF8IsUsedOnlyWhereItIsNeededAndOffered(t *testing.T) {
	t.Parallel()
	const mail = "MAIL FROM:<orders@shop.example>"
	offer := map[string]string{"EHLO": "250-hello\r\n250 SMTPUTF8"}
	class, heard := converse(t, smtpadapter.Message{To: []string{"Zoë <a@b.example>"}, Subject: "Grüße"}, offer)
	require.Equal(t, retry.Succeeded, class)
	require.Contains(t, heard, mail)

	for _, m := range []smtpadapter.Message{
		{To: []string{"zoë@b.example"}}, {Bcc: []string{"a@bücher.example"}}, {To: []string{"a@b.example"}, ReplyTo: "zoë@b.example"},
	} {
		class, heard = converse(t, m, offer)
		require.Equal(t, retry.Succeeded, class, m)
		require.Contains(t, heard, mail+" SMTPUTF8")
		class, heard = converse(t, m, nil)
		require.Equal(t, retry.Permanent, class, m)
		require.NotContains(t, heard, mail)
	}
}

func TestARefusalIsFollowedByQuitWhoseFailureChangesNothing(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"MAIL", "RCPT", "DATA", "."} {
		for reply, want := range map[string]retry.Class{"451 later": retry.NotApplied, "554 never": retry.Permanent} {
			class, heard := converse(t, smtpadapter.Message{To: []string{"a@b.example"}}, map[string]string{verb: reply, "QUIT": "500 what"})
			require.Equal(t, want, class, "%s to %s", reply, verb)
			require.Equal(t, "QUIT", heard[len(heard)-1])
			require.True(t, strings.HasPrefix(heard[len(heard)-2], verb), heard)
		}
	}
}

func TestA552IsTemporaryOnlyForARecipient(t *testing.T) {
	t.Parallel()
	for verb, want := range map[string]retry.Class{"MAIL": retry.Permanent, "RCPT": retry.NotApplied, "DATA": retry.Permanent, ".": retry.Permanent} {
		class, heard := converse(t, smtpadapter.Message{To: []string{"a@b.example"}}, map[string]string{verb: "552 no room"})
		require.Equal(t, want, class, verb)
		require.Equal(t, "QUIT", heard[len(heard)-1])
	}
}

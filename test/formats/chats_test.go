package formats

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/testutil/testenv"
)

// From format 2: streams, cancelled futures, shared effects, inputs in pieces, and forks.
var (
	chat   = engine.NewWorkflow[string, string]("chat")
	ask    = engine.NewEffect[[]string, string]("ask", engine.RepeatSafe(0), engine.Interruptible)
	tokens = engine.NewStream[string]("tokens")
)

func (s *shop) handleChats(e *engine.Engine) {
	chat.Handle(e, s.chat)
	ask.Handle(e, func(ctx context.Context, transcript []string) (string, error) {
		question := transcript[len(transcript)-1]
		if err := tokens.Write(ctx, question); err != nil {
			return "", err
		}
		if s.troubled && question == "third" {
			<-ctx.Done()
			return "", ctx.Err()
		}
		return fmt.Sprint(len(strings.Join(transcript, ""))), nil
	})
}

// chat is in its third call at the crash. The transcript is long enough to be stored in pieces.
func (s *shop) chat(w *engine.Context, _ string) (string, error) {
	dozing := engine.Go(w, "dozing", func(w *engine.Context) (string, error) { return shipped.Receive(w) })
	if err := dozing.Cancel(w); err != nil {
		return "", err
	}
	if _, err := dozing.Get(w); !errors.Is(err, engine.ErrCancelled) {
		return "", fmt.Errorf("the branch was not cancelled: %w", err)
	}
	fee, err := call.Call(w, "fee", "fee of all chats", engine.EffectID("fee"))
	if err = errors.Join(err, tokens.WriteFrom(w, "hello")); err != nil {
		return "", err
	}
	var prompt strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&prompt, "%05d", i)
	}
	transcript, answers := []string{prompt.String()}, []string{fee}
	for _, question := range []string{"first", "second", "third"} {
		transcript = append(transcript, question)
		answer, err := ask.Call(w, "ask", transcript)
		if err != nil {
			return "", err
		}
		answers = append(answers, answer)
	}
	return strings.Join(answers, ", "), nil
}

func (s *shop) makeChats() {
	for _, id := range []string{"chat", "another chat"} {
		s.must(chat.Start(s.Ctx, s.Client, id, ""))
		s.untilStreamed(id, 4)
	}
	cut := testenv.Value[int64](s.Env, `SELECT min(seq) FROM towpath.history WHERE run_id = 'chat' AND name = 'ask' AND occurrence = 1`)
	require.NoError(s.T, s.Client.ForkRun(s.Ctx, "chat", "fork", cut))
	s.untilStreamed("fork", 3)
	s.Run("fork", engine.RunWaiting)
	require.Positive(s.T, testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.piece`))
}

func (s *shop) untilStreamed(run string, offset int64) {
	for chunk, err := range tokens.Read(s.Ctx, s.Client, run, 0) {
		require.NoError(s.T, err)
		if chunk.Offset == offset {
			return
		}
	}
	s.T.Fatalf("the stream of %s has ended", run)
}

func (s *shop) finishChats() {
	for id, want := range map[string]string{
		"chat": "hello first second third (void) third", "another chat": "hello first second third (void) third", "fork": "hello first second third",
	} {
		require.Equal(s.T, "fee of all chats done, 10005, 10011, 10016", s.output(id))
		var read []string
		for chunk, err := range tokens.Read(s.Ctx, s.Client, id, 0) {
			require.NoError(s.T, err)
			if chunk.Void {
				chunk.Value = "(void)"
			}
			read = append(read, chunk.Value)
		}
		require.Equal(s.T, want, strings.Join(read, " "), id)
	}
	require.Equal(s.T, "chat", s.Run("fork", engine.RunCompleted).ForkedFrom)
	require.Zero(s.T, testenv.Value[int](s.Env, `SELECT count(*) FROM towpath.effects WHERE run_id = 'fork'`), "the fork has made a call of its own")
}

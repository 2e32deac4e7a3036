package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/towpath-dev/towpath/engine"
)

func TestAChildIsARunOfItsOwnWhoseResultOutlivesIt(t *testing.T) {
	f := newFlow(t)
	f.child = func(w *engine.Context, in string) (string, error) {
		return fmt.Sprint(in, w.Headers()), f.do(w, "child")
	}
	body := func(w *engine.Context, _ string) (string, error) {
		child := flowChild.Child(w, "ship", "box", engine.Headers{"own": "2"})
		got, err := child.Get(w)
		_, _ = flowSignal.Receive(w)
		return got + " " + child.RunID(), err
	}
	f.deploy(body)
	f.start("r", engine.Headers{"trace": "1"})
	f.rest("r")
	children, _, err := f.Client.ListRuns(f.Ctx, engine.RunFilter{ParentID: "r"})
	require.NoError(t, err)
	require.Len(t, children, 1)
	require.Equal(t, "r", children[0].ParentID)

	f.Exec(`DELETE FROM towpath.run WHERE parent_pk IS NOT NULL`)
	f.deploy(body)
	f.send("r", "")
	f.requireResult("r", "boxmap[own:2 trace:1] "+children[0].ID)
	require.Equal(t, []string{"child"}, f.notes())
}

func TestEndingAParentCancelsItsChildrenUnlessTheyAreDetached(t *testing.T) {
	for status, end := range map[engine.RunStatus]func(*flow) error{
		engine.RunCompleted:  func(f *flow) error { return flowSignal.Send(f.Ctx, f.Client, "r", "return") },
		engine.RunFailed:     func(f *flow) error { return flowSignal.Send(f.Ctx, f.Client, "r", "fail") },
		engine.RunCancelled:  func(f *flow) error { return f.Client.CancelRun(f.Ctx, "r") },
		engine.RunTerminated: func(f *flow) error { return f.Client.TerminateRun(f.Ctx, "r") },
	} {
		t.Run(string(status), func(t *testing.T) {
			f := newFlow(t)
			f.child = receiveOne
			f.deploy(func(w *engine.Context, _ string) (string, error) {
				flowChild.Child(w, "a", "", engine.ChildID("attached"))
				flowChild.Child(w, "d", "", engine.ChildID("detached"), engine.Detached)
				flowChild.Child(w, "l", "", engine.ChildID("later"), engine.StartAt(w.ScheduledAt().Add(never)))
				engine.Go(w, "shielded", func(w *engine.Context) (int, error) {
					flowChild.Child(w, "s", "", engine.ChildID("of a shielded branch"))
					return 0, nil
				}, engine.Shielded)
				word, err := flowSignal.Receive(w)
				if word == "fail" {
					err = errors.New(word)
				}
				return "", err
			})
			f.park("r")
			require.NoError(t, end(f))
			f.Run("r", status)
			for _, id := range []string{"attached", "later", "of a shielded branch"} {
				f.Run(id, engine.RunCancelled)
			}
			f.send("detached", "")
			f.Run("detached", engine.RunCompleted)
		})
	}
}

func TestAChildsEndIsNotMistakenForTheParentsOwn(t *testing.T) {
	f := newFlow(t)
	errDeclined := engine.NewError("declined", "declined")
	f.child = func(w *engine.Context, how string) (string, error) {
		switch how {
		case "declines":
			return "", fmt.Errorf("card: %w", errDeclined)
		case "waits too long":
			return flowSignal.Receive(w, engine.Timeout(0))
		}
		return flowSignal.Receive(w)
	}
	f.deploy(func(w *engine.Context, _ string) (string, error) {
		var codes []string
		for _, child := range []*engine.Future[string]{
			flowChild.Child(w, "a", "declines"),
			flowChild.Child(w, "b", "waits too long"),
			flowChild.Child(w, "c", "", engine.RunTimeout(time.Millisecond)),
			flowChild.Child(w, "d", "", engine.ChildID("cancelled")),
			flowChild.Child(w, "e", "", engine.ChildID("terminated")),
			flowChild.Child(w, "f", "", engine.ChildID("r")),
		} {
			_, err := child.Get(w)
			if errors.Is(err, engine.ErrTimeout) || errors.Is(err, engine.ErrCancelled) {
				return "", err
			}
			recorded, _ := errors.AsType[*engine.Error](err)
			codes = append(codes, recorded.Code)
		}
		return fmt.Sprint(codes), nil
	})
	f.park("r")
	require.NoError(t, f.Client.CancelRun(f.Ctx, "cancelled"))
	require.NoError(t, f.Client.TerminateRun(f.Ctx, "terminated"))
	f.requireResult("r", "[declined child_timeout child_timeout child_cancelled terminated conflict]")
}

func TestAChildEndsWithItsUndoBeforeItsParentsBegins(t *testing.T) {
	for _, ending := range []string{"cancelled", "failed"} {
		t.Run(ending, func(t *testing.T) {
			f := newFlow(t)
			f.child = func(w *engine.Context, in string) (string, error) {
				if in == "between" { // with nothing of its own to undo
					return flowChild.Child(w, "leaf", "leaf", engine.ChildID("leaf")).Get(w)
				}
				f.undoing(w, "child")
				engine.OnFailure(w, "slowly", func(w *engine.Context) error {
					_, err := otherSignal.Receive(w)
					return err
				})
				return "", engine.Sleep(w, "work", never)
			}
			f.deploy(func(w *engine.Context, _ string) (string, error) {
				f.undoing(w, "parent")
				flowChild.Child(w, "between", "between")
				_, err := flowSignal.Receive(w)
				return "", errors.Join(err, errors.New("it went wrong"))
			})
			f.park("r")
			f.rest("leaf")
			if ending == "cancelled" {
				require.NoError(t, f.Client.CancelRun(f.Ctx, "r"))
			} else {
				f.send("r", "")
			}
			f.Until("the child has begun to undo", func() bool { return len(f.events("leaf", "signal")) > 0 })
			f.rest("leaf")
			require.Empty(t, f.notes())
			require.NoError(t, otherSignal.Send(f.Ctx, f.Client, "leaf", ""))
			f.Run("r", engine.RunStatus(ending))
			require.Equal(t, []string{"undo child", "undo parent"}, f.notes())
		})
	}
}

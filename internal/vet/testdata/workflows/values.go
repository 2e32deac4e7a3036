package workflows

import (
	"context"
	"encoding/json"
	"math/big"
	"net/netip"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/vet/testdata/helpers"
)

type base struct{ ID string }

type Sound struct {
	base
	At      time.Time
	Amount  *big.Int
	Address netip.Addr
	Raw     json.RawMessage
	Extra   map[string]any
	Failure *engine.Error
	Parts   []Sound
	Custom  custom
	Tree    tree
	Done    chan int `json:"-"`
	cache   int      `json:"-"`
	memo    int      //towpathvet:ignore it is worked out again
}

type tree map[string]tree

type custom struct{ n int }

func (*custom) MarshalJSON() ([]byte, error) { return nil, nil }

type item struct{ sku, colour string }

type Order struct{ Items map[string][]*item }

type Clash struct {
	Name  string
	Title string `json:"Name"`
}

type Shadow struct {
	base
	ID int
}

type Stamped struct {
	time.Time
	Note string
}

type Odd struct {
	Err  error
	Then func()
}

var (
	_ = engine.NewWorkflow[Sound, struct{}]("sound")
	_ = engine.NewWorkflow[string, Order]("order") // want `JSON drops what is unexported in Order.Items (sku, colour): export it`
	_ = engine.NewSignal[Clash]("clash")           // want `JSON drops Clash.Name, since Clash.Title also has the key "Name"`
	_ = engine.NewEvent[Shadow]("shadow")          // want `JSON drops Shadow.base.ID, since Shadow.ID also has the key "ID"`
	_ = engine.NewState[Stamped]("stamped")        // want `JSON drops Stamped.Note, since the embedded Time encodes the whole struct`
	_ = engine.NewUpdate[Odd, int]("odd")          // want `JSON cannot restore Odd.Err, an interface` `JSON cannot hold Odd.Then`
	_ = engine.NewPlan[item, int]("plan")          // want `unexported in item`
)

func storedByCalls(w *engine.Context) {
	engine.Step(w, "step", func(context.Context) (item, error) { return item{}, nil }) // want `unexported in item`
	helpers.Once(w, func() item { return item{} })                                     // want `unexported in item`
	helpers.Effect[item]("wrapped")                                                    // want `unexported in item`

	// A branch's result is not stored.
	engine.Go(w, "branch", func(*engine.Context) (item, error) { return item{}, nil })
}

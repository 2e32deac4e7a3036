//go:build unix && long

package chaos

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// crowd is the customers of a round of breaks. After a break they start their ids and send their signals again.
type crowd struct {
	till      counter
	habits    *rand.Rand
	visits    []visit
	customers sync.WaitGroup
	atCounter atomic.Int64
	served    sync.Map // the ids of visits that were gone through to their end, and not lost since
}

// admit lets new customers in, until so many have come in all.
func (c *crowd) admit(total int) {
	for len(c.visits) < total {
		v := newVisit(c.habits, len(c.visits))
		// A lost order must take the same course again, or it would never reach a call that was made for it.
		// So a cancellation races neither the charge nor the order's end.
		v.walksOut, v.waits = true, true
		c.visits = append(c.visits, v)
		c.send(v)
	}
}

func (c *crowd) send(v visit) {
	till := c.till
	c.atCounter.Add(1)
	c.customers.Go(func() {
		defer c.atCounter.Add(-1)
		if till.serve(v) {
			c.served.Store(v.ID, true)
		}
	})
}

// standing is how far the orders had got at one moment.
type standing struct {
	stored map[string]bool // its run was in the database
	served map[string]bool // its customer was done
}

func (c *crowd) standing() standing {
	s := standing{map[string]bool{}, map[string]bool{}}
	for _, v := range c.visits {
		_, s.served[v.ID] = c.served.Load(v.ID)
	}
	for _, run := range rows[struct{ ID string }](c.till.world, `SELECT id FROM towpath.runs WHERE workflow = 'fulfil'`) {
		s.stored[run.ID] = true
	}
	return s
}

// comeBack has every customer begin again, but for those who were done before the lost time.
func (c *crowd) comeBack(safe standing) {
	c.customers.Wait() // the break has closed their counter
	now, accepted := c.standing(), map[string]bool{}
	c.till.promise(func(p *promises) {
		for _, v := range p.accepted {
			accepted[v.ID] = true
		}
		for id := range safe.stored {
			if !now.stored[id] {
				p.forgotten = append(p.forgotten, id)
			}
		}
	})
	c.till.breaks = c.till.provider.breakCount()
	for _, v := range c.visits {
		if !safe.served[v.ID] {
			c.served.Delete(v.ID)
			v.returning = accepted[v.ID]
			c.send(v)
		}
	}
}

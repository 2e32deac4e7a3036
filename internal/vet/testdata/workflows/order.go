package workflows

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/towpath-dev/towpath/engine"
	"github.com/towpath-dev/towpath/internal/vet/testdata/helpers"
)

func orderIsHidden(w *engine.Context, m map[string]int) (bool, error) {
	var keys []string
	for k, v := range m {
		if v > 0 {
			keys = append(keys, k)
		}
	}
	keys = append(keys, fmt.Sprint(len(keys)))
	sort.Strings(keys)

	values, i := make([]int, len(m)), 0
	for _, v := range m {
		values[i] = v
		i++
	}
	sort.Sort(sort.Reverse(sort.IntSlice(values)))

	sum, most, least, found, prices, counts := 0, 0, 0, false, map[string]float64{}, map[int]int{}
	for k, v := range m {
		double := 2 * v
		sum += double
		most = max(most, v)
		if v < least {
			least = v
		}
		switch {
		case strings.HasPrefix(k, "x"):
			found = true
			break
		}
		prices[k] *= 1.1
		counts[v]++
		delete(m, k)
		w.Logger().Info(k)
	}
	for k, v := range m {
		if v < 0 {
			return false, fmt.Errorf("%s is negative", k)
		}
	}
	for _, v := range m {
		if v == 0 {
			return true, nil
		}
	}
	for _, k := range slices.Sorted(maps.Keys(m)) {
		engine.Sleep(w, k, time.Hour)
	}
	for v := range maps.Values(m) {
		sum += v
	}
	collected, helped := slices.Collect(maps.Keys(m)), helpers.Keys(m)
	slices.Sort(collected)
	slices.Sort(helped)
	_ = maps.Collect(maps.All(m))
	return found, engine.Sleep(w, keys[0]+collected[0]+helped[0], time.Duration(values[0]))
}

func orderIsExposed(w *engine.Context, m map[string]int, s session) string {
	for k := range m { // want `a range over a map has another order on replay: range over slices.Sorted(maps.Keys(m))`
		if err := engine.Sleep(w, k, time.Hour); err != nil {
			panic(err)
		}
	}
	nap := func(k string) error { return engine.Sleep(w, k, time.Hour) }
	for k := range m { // want `a range over a map`
		_ = nap(k)
	}
	for _, v := range m { // want `a range over a map`
		_, _ = v, s.nap()
	}
	var keys, some []string
	for k := range m { // want `a range over a map`
		keys = append(keys, k)
	}
	nap(keys[0])
	slices.Sort(keys)
	for k := range m { // want `a range over a map`
		if len(some) < 3 {
			some = append(some, k)
		}
	}
	slices.Sort(some)

	text, mean, n, place := "", 0.0, 0, map[string]int{}
	var out strings.Builder
	for k := range m { // want `a range over a map`
		text += k
	}
	for k := range m { // want `a range over a map`
		text = k
	}
	for k := range m { // want `a range over a map`
		out.WriteString(k)
	}
	for _, v := range m { // want `a range over a map`
		mean += float64(v)
	}
	for k := range m { // want `a range over a map`
		n++
		place[k] = n
	}
	for k := range m { // want `a range over a map`
		place[k] = len(place)
	}
	for _, v := range m { // want `a range over a map`
		n += v
		break
	}
	for k := range maps.Keys(m) { // want `maps.Keys has another order on replay: sort the result first`
		nap(k)
	}
	nap(slices.Collect(maps.Keys(m))[0]) // want `maps.Keys has another order`
	nap(helpers.Keys(m)[0])              // want `a range over a map (through helpers.Keys) has another order`
	nap(joined(m))                       // want `maps.Keys (through workflows.joined) has another order`
	for k := range m {                   // want `a range over a map`
		return k
	}
	return text
}

func joined(m map[string]int) string { return strings.Join(slices.Collect(maps.Keys(m)), ",") }

func orderIsReturned(w *engine.Context, m map[string]int) []int {
	return slices.Collect(maps.Values(m)) // want `maps.Values has another order`
}

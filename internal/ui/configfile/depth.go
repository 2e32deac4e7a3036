package configfile

import (
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/towpath-dev/towpath/internal/payload"
)

// This leaves room for the keys above a payload, whose own depth is checked where it is used.
const maxNesting = payload.MaxDepth + 10

var tooDeep = fmt.Sprintf("this is nested more than the limit of %d levels deep: flatten it", payload.MaxDepth)

// checkNesting comes before decoding, which spends kilobytes on each part of a dotted key. It leaves bad syntax to that.
func checkNesting(name string, text []byte) error {
	var p unstable.Parser
	for p.Reset(text); p.NextExpression(); {
		if e := p.Expression(); nesting(e) > maxNesting {
			key := e.Key()
			key.Next()
			at := p.Shape(key.Node().Raw).Start
			return fmt.Errorf("%s, line %d, column %d: %s", name, at.Line, at.Column, tooDeep)
		}
	}
	return nil
}

func nesting(n *unstable.Node) int {
	levels, below := 0, 0
	if n.Kind == unstable.Array {
		levels++
	}
	for children := n.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.Key {
			levels++
		} else {
			below = max(below, nesting(child))
		}
	}
	return levels + below
}

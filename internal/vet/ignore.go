package vet

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const ignoreDirective = "//towpathvet:ignore"

// A span is a stretch of source.
type span struct{ from, to token.Pos }

func (s span) contains(pos token.Pos) bool { return s.from <= pos && pos < s.to }

func (c *checker) isSilenced(pos token.Pos) bool {
	return slices.ContainsFunc(c.silenced, func(s span) bool { return s.contains(pos) })
}

func (c *checker) readIgnores() {
	for _, file := range c.pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				words := strings.Fields(comment.Text)
				switch {
				case words[0] != ignoreDirective:
				case len(words) == 1:
					c.reportf(comment.Pos(), "this comment silences nothing without a reason: write %s and why the code is safe", ignoreDirective)
				default:
					c.silenced = append(c.silenced, c.silencedBy(file, group, comment))
				}
			}
		}
	}
}

// silencedBy returns the function that a comment documents, or else the line that it ends, or else the line below.
func (c *checker) silencedBy(file *ast.File, group *ast.CommentGroup, comment *ast.Comment) span {
	lines := c.pass.Fset.File(comment.Pos())
	lineOf := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	ownLine := span{lines.LineStart(lineOf(comment.Pos())), comment.Pos()}
	for n := range ast.Preorder(file) {
		if fn, ok := n.(*ast.FuncDecl); ok && fn.Doc == group {
			return span{fn.Pos(), fn.End()}
		}
		if ownLine.contains(n.Pos()) || ownLine.contains(n.End()-1) {
			return ownLine
		}
	}
	below := lineOf(group.End()) + 1
	if below < lines.LineCount() {
		return span{group.End(), lines.LineStart(below + 1)}
	}
	return span{group.End(), file.FileEnd}
}

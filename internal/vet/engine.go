package vet

import (
	"go/types"
	"slices"
	"strings"
)

// This file is all that the analyser knows of the engine's API.

const (
	enginePath    = "github.com/towpath-dev/towpath/engine"
	schedulerPath = "github.com/towpath-dev/towpath/scheduler"
)

func isContext(t types.Type) bool { return t != nil && isNamed(deref(t), enginePath, "Context") }

func isWorkflow(sig *types.Signature) bool {
	return slices.ContainsFunc(slices.Collect(sig.Params().Variables()), func(v *types.Var) bool { return isContext(v.Type()) })
}

// looksLikeStep reports whether a function takes a context.Context first. Workflow code has none to give it.
func looksLikeStep(sig *types.Signature) bool {
	return sig.Params().Len() > 0 && isNamed(sig.Params().At(0).Type(), "context", "Context")
}

func inEngine(fn *types.Func) bool {
	return fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == enginePath
}

// isClientCall reports whether fn is one of Towpath's that reach the database or the network with no journal.
func isClientCall(fn *types.Func) bool {
	sig := fn.Signature()
	if fn.Pkg() == nil || !slices.Contains([]string{enginePath, schedulerPath}, fn.Pkg().Path()) || sig.Results().Len() == 0 {
		return false
	}
	canFail := types.Identical(sig.Results().At(sig.Results().Len()-1).Type(), types.Universe.Lookup("error").Type())
	return fn.Name() == "DoHTTP" || (canFail && looksLikeStep(sig))
}

// startsBranch reports whether fn gives the function that it is passed a *Context of its own.
func startsBranch(fn *types.Func) bool {
	return inEngine(fn) && slices.Contains([]string{"Go", "Map", "OnFailure"}, fn.Name())
}

// safeAnywhere are the methods of *Context that only read, and so may be called in a step or another branch.
var safeAnywhere = []string{"RunID", "Tenant", "Headers", "Logger", "ScheduledAt"}

// engineSummary says which of an engine function's parameters are steps, and which of its type arguments are stored.
func engineSummary(fn *types.Func) *summary {
	s, name, sig := new(summary), fn.Name(), fn.Signature()
	if slices.Contains([]string{"Step", "Do", "TxStep", "TxDo"}, name) {
		s.Steps = []int{2}
	}
	if strings.HasPrefix(name, "New") || strings.HasSuffix(name, "Step") {
		for param := range sig.TypeParams().TypeParams() {
			s.Stored = append(s.Stored, param.Index())
		}
	}
	return s
}

package wiring

// Fenced reports whether an engine is one tenant's view.
func Fenced(e Engine) bool { return e.handle().tenant != nil }

package pgtest

// CoolOff makes every spare schema ready to be used again.
func CoolOff() {
	spares.Lock()
	defer spares.Unlock()
	for i := range spares.waiting {
		spares.waiting[i].freedAt = spares.waiting[i].freedAt.Add(-coolOff)
	}
}

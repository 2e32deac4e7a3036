package engine

// wireSchedules has this engine work the jobs of schedules.
func (*core) wireSchedules() {}

package schedule

// State is how a schedule stands.
type State string

// The states.
const (
	Active State = "active"
	Paused State = "paused"
	// Finished is a schedule with no time left to come.
	Finished State = "finished"
)

const slotTimer = "schedule"

package api

// Schedules is what the API asks of that part.
type Schedules any

func (a *API) addSchedules() {}

package api

// Notifications is what the API asks of that part.
type Notifications any

func (a *API) addNotifications() {}

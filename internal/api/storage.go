package api

// Storage is what the API asks of that part.
type Storage any

func (a *API) addStorage() {}

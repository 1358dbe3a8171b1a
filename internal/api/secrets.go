package api

// Secrets is what the API asks of that part.
type Secrets any

func (a *API) addSecrets() {}

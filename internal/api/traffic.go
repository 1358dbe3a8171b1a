package api

// Traffic is what the API asks of that part.
type Traffic any

func (a *API) addTraffic() {}

package api

func (a *API) addGrants() {}

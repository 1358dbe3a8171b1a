package app

import "context"

type notifyParts struct{}

func (a *App) wireNotify(context.Context) error { return nil }

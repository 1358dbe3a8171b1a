package app

import "context"

func (a *App) wireStorage(context.Context) error { return nil }

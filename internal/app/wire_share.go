package app

import "context"

func (a *App) wireShare(context.Context) error { return nil }

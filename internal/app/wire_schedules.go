package app

import "context"

func (a *App) wireSchedules(context.Context) error { return nil }

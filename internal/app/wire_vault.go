package app

import (
	"context"

	"halley/internal/task"
	"halley/internal/vault"
)

type vaultParts struct{ vault *vault.Vault }

func (a *App) wireVault(context.Context) error {
	a.vault = vault.Open(a.cfg, a.Store)
	a.Routes.Secrets = a.vault
	return nil
}

func (a *App) secrets() task.Secrets { return a.vault }

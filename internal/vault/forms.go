package vault

import (
	"context"

	"halley/internal/event"
)

func secretOf(form event.SecretForm) (Secret, error) {
	return Secret{Name: form.Name, Host: form.Host, Header: form.Header}.Checked()
}

// Check returns why nothing could be kept under an agent's form.
func (v *Vault) Check(form event.SecretForm) error {
	_, err := secretOf(form)
	return err
}

// Keep stores the user's answer to an agent's form. A model wrote the form, so it
// can renew a value but can undo none of the user's choices.
func (v *Vault) Keep(ctx context.Context, owner string, form event.SecretForm, value string) error {
	secret, err := secretOf(form)
	if err != nil {
		return err
	}
	kept, err := v.List(ctx, owner)
	if err != nil {
		return err
	}
	for _, other := range kept {
		switch {
		case other.Name == secret.Name && other.Host != secret.Host:
			return refuse("The secret %s is for %s, and this would replace it with one for %s. Deny the request, or first run `halley secret rm %[1]s`.",
				other.Name, other.Host, secret.Host)
		case other.Name == secret.Name:
			secret.Variable = other.Variable
			if secret.Header == "" {
				secret.Header = other.Header
			}
		}
		secret.AskReads = secret.AskReads || other.AskReads && other.Host == secret.Host
	}
	return v.Set(ctx, owner, secret, value)
}

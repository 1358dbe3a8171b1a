package instance

import (
	"context"
	"errors"
	"io"

	"halley/internal/tool"
)

// Occupy keeps every server out of the home until it is closed. It fails if one runs.
func (h Home) Occupy(ctx context.Context) (io.Closer, error) {
	claim, err := h.claim(ctx)
	if errors.Is(err, errTaken) {
		return nil, &tool.InputError{Message: "A server runs in " + h.folder + ". Run `halley stop` first, or if it is a service, stop that."}
	}
	if err != nil {
		return nil, err
	}
	return claim, nil
}

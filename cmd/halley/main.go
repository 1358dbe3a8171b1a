// Halley is a digital worker that you host yourself.
package main

import (
	"os"

	"halley/internal/cli"
)

func main() { os.Exit(cli.Main()) }

package share

import (
	"io/fs"
	"os"
)

// adoptOwner has nothing to do where a file inherits its folder's rights.
func adoptOwner(*os.Root, string, fs.FileInfo) {}

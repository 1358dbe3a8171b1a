package egress

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"halley/internal/config"
)

const maxCAFileBytes = 8 << 20

// findCAFile returns the path of network.ca_file, having seen that it is there.
func findCAFile(cfg *config.Config) (string, error) {
	path := cfg.Network.CAFile
	if path == "" {
		return "", nil
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome && cfg.Getenv != nil {
		path = filepath.Join(cfg.Getenv("HOME"), rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(cfg.Home, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", badSetting("network.ca_file cannot be read: %v. Give the path of a PEM file, or remove the setting.", err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxCAFileBytes {
		return "", badSetting("network.ca_file names %s, which is not a file of at most %d MB. Give the path of a PEM file.", path, maxCAFileBytes>>20)
	}
	return path, nil
}

// loadRoots returns the system's authorities and those in a PEM file. Without
// a file it returns nil, which crypto/tls takes for the system's.
func loadRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, badSetting("network.ca_file cannot be read: %v.", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(content) {
		return nil, badSetting("network.ca_file names %s, which has no certificate in PEM form (-----BEGIN CERTIFICATE-----). Convert a DER file with: openssl x509 -inform der -in FILE", path)
	}
	return roots, nil
}

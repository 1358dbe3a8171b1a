package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// authority signs the certificates that commands see. Its key is never stored:
// only sandboxes trust it, and they end with this process.
type authority struct {
	certificate  *x509.Certificate
	key, hostKey *ecdsa.PrivateKey
}

// Authority returns the certificate, in PEM, that commands must trust.
func (p *Proxy) Authority() ([]byte, error) {
	a, err := p.authority()
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}), nil
}

// Commands check these dates against the machine's clock, so Halley's own is not used.
func newAuthority() (a *authority, err error) {
	a = &authority{}
	for _, key := range []**ecdsa.PrivateKey{&a.key, &a.hostKey} {
		if *key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Halley sandbox proxy"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(20, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.certificate, err = x509.ParseCertificate(signed)
	return a, err
}

func (a *authority) issue(to destination) (tls.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Halley"}},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 1, 0),
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if to.address.IsValid() {
		template.IPAddresses = []net.IP{to.address.AsSlice()}
		// Behind a proxy npm forgets the address, and Node then checks for this name.
		template.DNSNames = []string{"localhost"}
	} else {
		template.DNSNames = []string{to.host}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.hostKey.Public(), a.key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: a.hostKey}, err
}

package sandbox

import _ "embed"

// What commands find in a sandbox, beside their task's folders.
const (
	insideID          = "1000"
	hostname          = "sandbox"
	memoryFolderBytes = 1 << 30

	settingsPath  = "/etc/halley"
	authorityPath = settingsPath + "/proxy-ca.pem"
	nodeFetchPath = settingsPath + "/node-fetch.cjs"
)

//go:embed node-fetch.cjs
var nodeFetch string

// systemSettings are the parts of the host's /etc and /var without which
// programs in /usr break. None holds credentials, as pip.conf or gitconfig may.
var systemSettings = []string{
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/os-release",
	"/etc/fonts", "/var/cache/fontconfig", "/etc/mime.types", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/pki/ca-trust/extracted", "/etc/ca-certificates/extracted", "/etc/crypto-policies",
	"/etc/java-*-openjdk", "/etc/ImageMagick-*", "/etc/libreoffice", "/etc/matplotlibrc", "/etc/texmf", "/var/lib/texmf",
}

type ownFile struct{ path, content string }

var ownFiles = []ownFile{
	{nodeFetchPath, nodeFetch},
	{"/etc/wgetrc", "ca_certificate = " + authorityPath + "\n"},
	{"/etc/passwd", "task:x:" + insideID + ":" + insideID + "::" + homePath + ":/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"},
	{"/etc/group", "task:x:" + insideID + ":\nnogroup:x:65534:\n"},
	{"/etc/hostname", hostname + "\n"},
	{"/etc/hosts", "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"},
	{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
	{"/etc/gitconfig", "[user]\n\tname = Halley\n\temail = halley@localhost\n[init]\n\tdefaultBranch = main\n"},
}

// environment is all that commands get. Nothing comes from Halley's own.
var environment = []string{
	"PATH=" + toolboxPath + "/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
	"HOME=" + homePath,
	"USER=task",
	"LOGNAME=task",
	"SHELL=/bin/bash",
	// LANG would make each program load eleven more files that change nothing.
	"LC_CTYPE=C.UTF-8",
	// Nobody is at a terminal to page, edit, type a password or look at a window.
	"TERM=dumb",
	"NO_COLOR=1",
	"PAGER=cat",
	"GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0",
	"MPLBACKEND=Agg",
	"PYTHONUNBUFFERED=1",
	// Otherwise caches would be delivered with the scripts in outputs/.
	"PYTHONDONTWRITEBYTECODE=1",
	// The proxy signs every certificate that a command sees.
	"SSL_CERT_FILE=" + authorityPath,
	"CURL_CA_BUNDLE=" + authorityPath,
	"REQUESTS_CA_BUNDLE=" + authorityPath,
	"PIP_CERT=" + authorityPath,
	"GIT_SSL_CAINFO=" + authorityPath,
	"NODE_EXTRA_CA_CERTS=" + authorityPath,
	"npm_config_cafile=" + authorityPath,
	// The host's npmrc is in /usr, and may name a proxy that no sandbox can reach.
	"npm_config_globalconfig=" + settingsPath + "/npmrc",
	"AWS_CA_BUNDLE=" + authorityPath,
	"CARGO_HTTP_CAINFO=" + authorityPath,
	"GIT_HTTP_PROXY_AUTHMETHOD=basic",
	"NODE_USE_ENV_PROXY=1",
	"NODE_OPTIONS=--require=" + nodeFetchPath,
	// A host that cannot be reached should cost seconds, not minutes.
	"PIP_RETRIES=2",
	"PIP_DISABLE_PIP_VERSION_CHECK=1",
	"npm_config_fetch_retries=1",
	"npm_config_fetch_retry_mintimeout=1000",
	"npm_config_update_notifier=false",
}

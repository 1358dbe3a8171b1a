#!/usr/bin/env bash
# Installs one thing that building or testing Halley needs, if it is missing.
# Usage: install.sh go|linter|test_programs FOLDER
set -euo pipefail

tools=$2
linter_version=2.12.2

has() { command -v "$1" >/dev/null; }

apt_install() {
	if ! has apt-get; then
		echo "Install $* with this system's package manager, then try again." >&2
		exit 1
	fi
	local as_root=()
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	echo "Installing $* with apt-get"
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

install_go() {
	# From 1.21 on, Go fetches the version that go.mod names by itself.
	if has go && go env GOTOOLCHAIN | grep -q .; then return; fi
	has curl || apt_install curl ca-certificates
	local version machine url archive
	version=$(sed -n 's/^go //p' go.mod)
	machine=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
	url=${GO_DOWNLOADS:-https://dl.google.com/go}/go$version.$(uname -s | tr '[:upper:]' '[:lower:]')-$machine.tar.gz
	archive=$tools/go.tar.gz
	echo "Installing Go $version in $tools/go"
	mkdir -p "$tools"
	curl --fail --location --progress-bar --output "$archive" "$url"
	echo "$(curl --fail --location --silent --show-error "$url.sha256")  $archive" | sha256sum --check --quiet
	tar -xzf "$archive" -C "$tools"
	rm "$archive"
}

install_linter() {
	if has golangci-lint && golangci-lint formatters --help >/dev/null 2>&1; then return; fi # which version 1 lacks
	echo "Installing golangci-lint in $tools/lint"
	if has micromamba; then
		micromamba create --yes --quiet --prefix "$tools/lint" --channel conda-forge "golangci-lint=$linter_version"
	else
		GOBIN=$tools/lint/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
	fi
}

install_test_programs() {
	local missing=()
	has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
	has systemd-analyze || missing+=(systemd)
	# A sandbox without a toolbox has only the system's Python, whatever PATH prefers.
	/usr/bin/python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
	for program in curl git npm; do
		has "$program" || missing+=("$program")
	done
	[ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
}

"install_$1"

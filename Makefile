# `make run` and `make test` first install what this machine lacks, and say so.

GOAL ?= Find our three best-selling products and write a short report with a chart
FILE ?= examples/sales.csv
OUT ?= out
BINDIR ?= $(shell [ -w /usr/local/bin ] && echo /usr/local/bin || echo $$HOME/.local/bin)

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/halley/build-tools
export PATH := $(TOOLS)/go/bin:$(TOOLS)/lint/bin:$(PATH)
export CGO_ENABLED := 0
# These reach commands through the environment, so that no text in them is run.
export HALLEY_GOAL := $(value GOAL)
export HALLEY_FILE := $(value FILE)
export HALLEY_OUT := $(value OUT)
unexport GOAL FILE OUT

# Make looks a simple command up in the PATH that it was started with.
GO := env go

.PHONY: run install test test-full lint bench eval go test-tools

run: install
	@"$(BINDIR)/halley" run --yes $${HALLEY_FILE:+--file "$$HALLEY_FILE"} --out "$$HALLEY_OUT" -- "$$HALLEY_GOAL"

install: go
	@echo "Building halley and installing it in $(BINDIR)"
	@GOBIN="$(BINDIR)" $(GO) install ./cmd/halley
	@command -v halley >/dev/null || echo "Add $(BINDIR) to your PATH to run halley by its name."

test: test-tools
	$(GO) test -timeout 20m ./...

# Adds what is too slow for every change: a long chaos run, the race detector, and a real model.
test-full: test
	CHAOS_KILLS=200 $(GO) test -count 1 -timeout 60m -run Chaos ./e2e
	CGO_ENABLED=1 $(GO) test -race -timeout 40m ./internal/...
	$(GO) run ./eval/tasks

lint: go
	@scripts/install.sh linter "$(TOOLS)"
	env golangci-lint run ./...
	$(GO) vet ./...
	GOOS=darwin $(GO) build ./...
	GOOS=windows $(GO) build ./...

bench: test-tools
	$(GO) run ./bench

eval: go
	@[ -d "$(DATA)" ] || { echo "Give the folder of the evaluation sets: make eval DATA=path" >&2; exit 2; }
	$(GO) run ./eval/wire "$(DATA)"
	$(GO) run ./eval/standins "$(DATA)"
	$(GO) run ./eval/extraction "$(DATA)"

go:
	@scripts/install.sh go "$(TOOLS)"

test-tools: go
	@scripts/install.sh test_programs "$(TOOLS)"
	$(GO) run ./cmd/halley setup --yes sandbox toolbox

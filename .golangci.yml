version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    staticcheck:
      # Errors are sentences for the user, so they may begin with a capital
      # and end with a full stop.
      checks: [all, -ST1005]

formatters:
  enable:
    - gofmt

version: "2"

run:
  tests: true
  build-tags: [long]
  # Several checkouts may lint on one machine at once.
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/towpath-dev/towpath]

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nilnil
    - noctx
    - nolintlint
    - reassign
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        # A deferred rollback fails after every commit.
        - (github.com/jackc/pgx/v5.Tx).Rollback
        - (*database/sql.Tx).Rollback
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors
        - G115 # flags every integer conversion
        - G204 # starting programs is the job of the demo and the throwaway database
        - G304 # and so is reading files by a computed path
        - G404 # jitter and port choice need no secure randomness
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming
    testifylint:
      disable:
        - require-error # does not know WaitGroup.Go, where require must not be used
    thelper:
      # Table entries and subtests take a t without being helpers.
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false, name: false}

    # Imports point down the layers of docs/architecture.md. Tests may import upward.
    depguard:
      rules:
        pure-core:
          files: ["${config-path}/internal/{replay,attempt,payload,fault,retry}/**"]
          list-mode: lax
          allow: [github.com/towpath-dev/towpath/internal/replay, github.com/towpath-dev/towpath/internal/attempt, github.com/towpath-dev/towpath/internal/payload, github.com/towpath-dev/towpath/internal/fault, github.com/towpath-dev/towpath/internal/retry, github.com/towpath-dev/towpath/internal/testutil/fuzztest]
          deny: [{pkg: github.com/jackc}, {pkg: github.com/riverqueue}, {pkg: github.com/towpath-dev/towpath}]
        storage:
          files: ["${config-path}/internal/{pg,queue,lease,store}/**", "!$test"]
          deny: [{pkg: github.com/towpath-dev/towpath/internal/runner}, {pkg: github.com/towpath-dev/towpath/engine}]
        below-ui:
          files: ["$all", "!${config-path}/{cmd,examples,worker,test,bench,internal/ui,internal/testutil}/**", "!$test"]
          deny: [{pkg: github.com/towpath-dev/towpath/internal/ui}, {pkg: github.com/towpath-dev/towpath/worker}, {pkg: github.com/spf13}, {pkg: github.com/prometheus}, {pkg: go.opentelemetry.io/otel/exporters}]
        provider-sdks:
          files:
            - "$all"
            - "!${config-path}/{adapters/*,internal/dev,cmd,examples}/**"
            - "!$test"
          deny:
            - {pkg: github.com/stripe, desc: it belongs in its provider's adapter}
            - {pkg: github.com/wneessen/go-mail, desc: it belongs in its provider's adapter}
            - {pkg: github.com/emersion/go-smtp, desc: it belongs in its provider's adapter}
        test-support:
          files:
            - "$all"
            - "!${config-path}/{test,internal/testutil}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/testutil, desc: it is for tests}

  exclusions:
    presets:
      - std-error-handling # nothing useful follows a failed Close or print
    rules:
      # Tests hold made-up passwords, loose file modes and servers without timeouts.
      - path: _test\.go
        linters: [gosec]
      # A test's helper names what it acts on, even while every caller names the same.
      - path: _test\.go
        linters: [unparam]
      # These name kinds of failure, as in fault.New(fault.Conflict, ...). The engine exports them as Err....
      - path: ^internal/fault/
        linters: [errname]
      # What an internal package exports is no promise to users; it is commented where that helps.
      - path: ^internal/
        linters: [revive]
        text: "^exported: exported .* should have comment"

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

    # Imports point down the layers, never up. The rules run from the bottom: each
    # closes one layer to the files of all the layers below it. Tests may import upward.
    depguard:
      rules:
        below-base:
          files:
            - "${config-path}/internal/localpg/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/pg, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/payload, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/fault, desc: it is a higher layer}
        below-migrations:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/migrations, desc: it is a higher layer}
        below-notify:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/notify, desc: it is a higher layer}
        below-jobs:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/jobs, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/dispatch, desc: it is a higher layer}
        below-lease-and-batch:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/lease, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/batch, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/intake, desc: it is a higher layer}
        below-checkpoint:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/checkpoint, desc: it is a higher layer}
        below-runs-and-effects:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/runs, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/effects, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/plans, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/schedules, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/limits, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/retention, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/telemetry, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/wiring, desc: it is a higher layer}
        below-engine:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/engine, desc: it is a higher layer}
        below-adapters:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/adapters, desc: it is a higher layer}
        below-reconcile:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine,adapters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/reconcile, desc: it is a higher layer}
        below-scheduler:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine,adapters,reconcile}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/scheduler, desc: it is a higher layer}
        below-console-and-cli:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine,adapters,reconcile,scheduler}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/console, desc: it is a higher layer}
            - {pkg: github.com/towpath-dev/towpath/internal/cli, desc: it is a higher layer}
        below-worker:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine,adapters,reconcile,scheduler,internal/console,internal/cli}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/worker, desc: it is a higher layer}
        commands:
          files:
            - "$all"
            - "!${config-path}/{cmd,examples}/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/cmd, desc: it is the top layer}
            - {pkg: github.com/towpath-dev/towpath/examples, desc: it is the top layer}
        light-engine:
          files:
            - "${config-path}/{internal/localpg,internal/pg,internal/payload,internal/fault,internal/retry,migrations,internal/notify,jobs,internal/dispatch,internal/lease,internal/batch,internal/intake,checkpoint,internal/runs,internal/effects,internal/plans,internal/schedules,internal/limits,internal/retention,internal/telemetry,internal/wiring,engine}/**"
            - "!$test"
          deny:
            - {pkg: github.com/spf13, desc: importing engine must not pull in a CLI library}
            - {pkg: go.opentelemetry.io/otel/exporters, desc: importing engine must not pull in an exporter}
            - {pkg: github.com/prometheus, desc: importing engine must not pull in an exporter}
        provider-sdks:
          files:
            - "$all"
            - "!${config-path}/{adapters/*,internal/standin,cmd,examples}/**"
            - "!$test"
          deny:
            - {pkg: github.com/stripe, desc: it belongs in its provider's adapter}
            - {pkg: github.com/wneessen/go-mail, desc: it belongs in its provider's adapter}
            - {pkg: github.com/emersion/go-smtp, desc: it belongs in its provider's adapter}
        test-support:
          files:
            - "$all"
            - "!${config-path}/**/*test/**"
            - "!$test"
          deny:
            - {pkg: github.com/towpath-dev/towpath/internal/pgtest, desc: it is for tests}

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

# Tests, benchmarks and the demo start their own Postgres unless DATABASE_URL is set. Tests that stop or replace a server always do.

GOLANGCI_LINT_VERSION := 2.15.0
GOLANGCI_LINT = $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)/golangci-lint

.PHONY: test test-faults test-jobs demo lint vet-workflows bench microbench chaos breaks mutants simulate soak limits scale fuzz test-matrix test-river api dist test-release test-upgrade

# Go's test cache cannot see the database or the programs that tests start. CI runs vet by itself.
TEST = go test -race -vet=off -count=1 -timeout 14m
FAULTS = ./test/breaks ./test/chaos

# The race detector would otherwise have every program, and each that a test starts, sleep for a second as it exits.
test test-faults: export GORACE = atexit_sleep_ms=0
test test-faults: export GOGC = 300

# The tests make and drop thousands of tables, which is cheaper in memory, if there are 8 GiB to spare. Programs are still built on disk.
ifneq ($(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 8 * 1024 * 1024'),)
test test-faults: export GOTMPDIR := $(or $(GOTMPDIR),$(TMPDIR),/tmp)
test test-faults: export TMPDIR = /dev/shm
endif

# Tests often wait, so several run at once. But each test's workers poll, so on two cores any more would only add work.
# The longest packages go first, so that none is left to run alone at the end.
LONGEST = ./engine ./internal/ui/console ./worker ./test/...
TESTED = $(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' $(LONGEST) ./...)

# Go's build cache keeps no linked tests. With -o it links only those that have changed, and still runs them all.
test:
	@$(TEST) -p 3 -parallel 3 -o bin/tests/ $(filter-out $(shell go list $(FAULTS)),$(TESTED))
	go test -C examples/agent -race -vet=off -count=1

# Short rounds of the two suites that break whole servers. `make chaos` and `make breaks` are their long rounds.
# These tests mostly wait, so more of them run at once.
test-faults:
	$(TEST) -parallel 6 $(FAULTS)

# The same tests, with workers that do nothing in place.
test-jobs:
	TOWPATH_TEST_JOBS_ONLY=1 $(MAKE) test test-faults

demo:
	go run ./examples/order

# The linter is installed by version, which keeps its dependencies out of go.mod.
# With -race it shares compiled packages with the tests.
lint:
	@"$(GOLANGCI_LINT)" version --short 2>/dev/null | grep -qxF $(GOLANGCI_LINT_VERSION) || \
		go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
	GOFLAGS="$(GOFLAGS) -race" "$(GOLANGCI_LINT)" run ./...
	for module in bench api examples/agent; do (cd $$module && GOFLAGS="$(GOFLAGS) -race" "$(GOLANGCI_LINT)" run ./...) || exit; done

# Checks the examples' workflows. The tool reads every dependency, which would be slow if it were built with -race.
# The go command does get -race, so that it shares compiled packages with the tests.
vet-workflows:
	go build -o bin/towpathvet ./cmd/towpathvet
	go vet -race -vettool="$(CURDIR)/bin/towpathvet" ./examples/...
	go vet -C examples/agent -race -vettool="$(CURDIR)/bin/towpathvet" .

# Rewrites api/towpath.txt, unless the change to the API is incompatible.
api:
	go test -C api -count=1 -update

dist:
	.ci/dist

# Installs the last commit from its git URL, and tries the archives.
test-release:
	go test -v -count=1 -tags long -timeout 1h ./test/release

# Builds the first release from the git history, and upgrades from it.
test-upgrade:
	go test -v -count=1 -tags long -timeout 1h ./test/upgrade -bench . -benchtime 1x

# The tables of docs/performance.md. `make bench BENCH=-h` lists its options.
bench:
	cd bench && go run . $(BENCH)

# One package at a time, so that benchmarks do not compete.
microbench:
	go test -p 1 -run '^$$' -bench . -benchmem -timeout 30m ./...

# The long suites, which docs/guarantees.md describes. Each starts servers of its own.
SEEDS = 1,2,3,4,5
CHAOS = go test -v -count=1 -tags long -timeout 3h ./test/chaos

chaos:
	$(CHAOS) -run CommitBoundary -parallel 3 -stride 1
	$(CHAOS) -run OrdersSurviveFaults -orders 10000 -faults 500 -seeds $(SEEDS)
	$(CHAOS) -run OrStart -letters 10000
	$(CHAOS) -run Chats -chats 400

# Failovers and restores: every combination on each Postgres, with no setting changed, and then a long round of chaos.
# Those tests mostly wait for a lease or for CheckAfter.
BREAKS = go test -v -count=1 -tags long -parallel 6 -timeout 3h ./test/breaks

breaks:
	$(BREAKS)
	for major in 14 18; do bin=$$(.ci/postgres $$major) && TOWPATH_POSTGRES_BIN=$$bin $(BREAKS) || exit; done
	$(CHAOS) -run OrdersSurviveBreaks -orders 10000 -breaks 20

mutants:
	$(CHAOS) -run 'CheckerCatches|SimulatorCatches'

simulate:
	go test -v -count=1 -timeout 1h ./internal/replay -run Simulated -histories 1000000

soak:
	$(CHAOS) -run Soak

BOUNDS = go test -v -count=1 -tags long -timeout 1h ./test/bounds

limits:
	$(BOUNDS) -run ^TestLimit

scale:
	$(BOUNDS) -run '^$$' -bench TenTimes -benchtime 1x

FUZZTIME = 30s

fuzz:
	.ci/fuzz $(FUZZTIME)

test-matrix:
	.ci/matrix 14 18

# Builds and tests against River's newest release, or the one that RIVER names. It leaves go.mod alone.
RIVER = latest

test-river:
	.ci/river $(RIVER)

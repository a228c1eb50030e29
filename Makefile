TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ctxd-tools
PEERS := @cometix/ccline-linux-x64@1.1.2 ccusage@20.0.24 ccstatusline@2.2.30

.PHONY: build test test-hosts lint bench soak fuzz dist

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

test:
	go test ./...

# Also drives real shells, editors, agents, model servers and systemd. Needs root.
test-hosts:
	PATH="$$(.ci/tools):$$PATH" CTXD_TEST_HOSTS=1 go test -race ./...

lint:
	PATH="$$(.ci/tools):$$PATH" .ci/lint

# The peers run with no network at all.
bench:
	npm install --silent --prefix $(TOOLS)/peers $(PEERS)
	CTXD_PEERS=$(TOOLS)/peers/node_modules go test -exec 'unshare --net --map-root-user' -run '^$$' -bench . -benchtime 1x -timeout 1h ./internal/bench
	PATH="$$(.ci/tools):$$PATH" CTXD_TEST_HOSTS=1 go test -run '^$$' -bench . ./internal/e2e/widgets
	go run ./internal/bench/accuracy

# The fault tests at full length: 200 kills, and ten minutes of load.
soak:
	CTXD_TEST_LONG=1 go test -count 1 -timeout 1h -v ./internal/e2e/faults

FUZZTIME ?= 30s
fuzz:
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit; \
	done

dist:
	packaging/dist/build.sh

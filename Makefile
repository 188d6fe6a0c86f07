VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
ARCHES    ?= arm64 amd64

STAMP := -X github.com/karpaudit/karpaudit/audit.stampedVersion=$(VERSION)
# Every distinct set of build flags compiles the AWS SDK again, which takes
# minutes. So only releases use these, and all other targets share one cache.
RELEASE := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w $(STAMP)"

# .ci/tools puts the linters and emulators here.
TOOLS := $(CURDIR)/.tools
WITH_TOOLS := PATH="$(TOOLS)/bin:$(TOOLS)/conda/bin:$$PATH"

.PHONY: build demo test lint e2e tools lambda dist clean

build:
	go build -ldflags "$(STAMP)" -o bin/ ./cmd/karpaudit

demo: build
	bin/karpaudit demo

test:
	go test ./...

tools:
	.ci/tools

lint: tools
	go vet -tags e2e ./...
	$(WITH_TOOLS) golangci-lint run
	$(WITH_TOOLS) REGAL_DISABLE_VERSION_CHECK=1 regal lint rego docs/examples
	$(WITH_TOOLS) tofu fmt -check -diff -recursive deploy

# Also lints the templates under deploy/.
e2e: tools build
	go build -ldflags "$(STAMP)" -o bin/bootstrap ./cmd/karpaudit-lambda
	$(WITH_TOOLS) go test -tags e2e -count=1 -timeout 30m -v ./deploy/e2e

lambda:
	set -e; for arch in $(ARCHES); do \
		name=karpaudit-lambda_$$arch; \
		rm -rf dist/$$name dist/$$name.zip; \
		GOOS=linux GOARCH=$$arch $(RELEASE) -tags lambda.norpc -o dist/$$name/bootstrap ./cmd/karpaudit-lambda; \
		zip -qjX dist/$$name.zip dist/$$name/bootstrap; \
		rm -r dist/$$name; \
	done

dist:
	rm -rf dist/karpaudit_*
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=karpaudit_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(RELEASE) -o dist/$$name/ ./cmd/karpaudit; \
		cp README.md LICENSE dist/$$name; \
		if [ $$os = windows ]; then (cd dist && zip -qrX $$name.zip $$name); \
		else tar -czf dist/$$name.tar.gz -C dist $$name; fi; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 karpaudit* > checksums.txt

clean:
	rm -rf bin dist

version: "2"

run:
  build-tags: [e2e]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    # Imports run one way: each part of the project may import only those listed for it.
    depguard:
      rules:
        iam:
          list-mode: lax
          files: ["${base-path}/audit/iam/**", "!$test"]
          deny: &project
            - {pkg: github.com/karpaudit/karpaudit, desc: see the table of packages in docs/CONTRIBUTING.md}
          allow:
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/text
        karpenter:
          list-mode: lax
          files: ["${base-path}/audit/karpenter/**", "${base-path}/audit/gap/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/internal/lists
        snapshot:
          list-mode: lax
          files: ["${base-path}/audit/snapshot/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/gap
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/internal/lists
        evaluation:
          list-mode: lax
          files: ["${base-path}/audit/access/**", "${base-path}/audit/fix/**", "${base-path}/audit/hint/**", "${base-path}/audit/redact/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
            - github.com/karpaudit/karpaudit/internal/text
        kube:
          list-mode: lax
          files: ["${base-path}/audit/kube/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
            - github.com/karpaudit/karpaudit/internal/text
        collect:
          list-mode: lax
          files: ["${base-path}/audit/collect/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/gap
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/kube
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/awsclient
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
            - github.com/karpaudit/karpaudit/internal/xmlwalk
        install:
          list-mode: lax
          files: ["${base-path}/audit/install/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/access
            - github.com/karpaudit/karpaudit/audit/gap
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
        least:
          list-mode: lax
          files: ["${base-path}/audit/least/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/fix
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/install
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/text
        propose:
          list-mode: lax
          files: ["${base-path}/audit/propose/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/install
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/kube
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/cfn
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/text
            - github.com/karpaudit/karpaudit/internal/tfplan
        rego:
          list-mode: lax
          files: ["${base-path}/rego/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/access
            - github.com/karpaudit/karpaudit/audit/excess
            - github.com/karpaudit/karpaudit/audit/gap
            - github.com/karpaudit/karpaudit/audit/hint
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/install
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/audit/snapshot
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
            - github.com/karpaudit/karpaudit/internal/text
            - github.com/karpaudit/karpaudit/rego
            - github.com/karpaudit/karpaudit/report$
        report:
          list-mode: lax
          files: ["${base-path}/report/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit/gap
            - github.com/karpaudit/karpaudit/audit/iam
            - github.com/karpaudit/karpaudit/audit/karpenter
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/parallel
            - github.com/karpaudit/karpaudit/internal/text
            - github.com/karpaudit/karpaudit/report
        commands:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: *project
          allow:
            - github.com/karpaudit/karpaudit/audit$
            - github.com/karpaudit/karpaudit/internal/heap
            - github.com/karpaudit/karpaudit/internal/keyvalue
            - github.com/karpaudit/karpaudit/internal/lists
            - github.com/karpaudit/karpaudit/internal/text
            - github.com/karpaudit/karpaudit/report
        no-io:
          list-mode: lax
          files: ["${base-path}/audit/*/**", "!${base-path}/audit/collect/**", "!${base-path}/audit/kube/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: only audit/collect reads AWS}
            - {pkg: github.com/open-policy-agent, desc: only rego runs OPA}
            - {pkg: net/http, desc: only audit/collect and audit/kube read anything}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.ReadCloser).Close]
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors
        - G304 # reading the files that the user names is the job
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests start programs and servers of their own, with made-up keys.
      - path: _test\.go
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/karpaudit/karpaudit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

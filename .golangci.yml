version: "2"

run:
  build-tags: [hadoop, bench, long]
  relative-path-mode: cfg

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/yarnam/yarnam]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gochecknoinits
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [gocyclo, forbidigo]
      - path: _test\.go$
        text: ^stringsbuilder # their strings are short
      - path-except: ^(master/(pool/)?internal/core|master/service/internal/reconcile|amrm/internal/(asks|liveness))/[^/]*$
        linters: [forbidigo]

  settings:
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    # The cores are state machines that replay exactly. Of the packages that depguard lets them import,
    # forbidigo bars the names that would break that. internal/tools/lint bars goroutines and channels.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer|Ticker|Timer|Local|LoadLocation)$
          msg: a core has no clock; take the time as an input
        - pattern: ^rand\.(N|Int\w*|Uint\w*|Float\w*|NormFloat64|ExpFloat64|Perm|Shuffle)$
          pkg: ^math/rand/v2$
          msg: a core draws only from a seeded rand.Rand
        - pattern: ^(fmt\.(Print|Scan)\w*|print|println)$
          msg: a core does no I/O
        - pattern: ^changelog\.(Create|Open|Log|Options)\b
          msg: a core returns records, and its driver commits them
    depguard:
      # Which of the module's packages each may import, outside its tests. A name is a prefix, unless it ends in $.
      rules:
        product:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/test/**", "!${base-path}/internal/tools/**", "!$test"]
          deny:
            - pkg: github.com/yarnam/yarnam/internal/test/
              desc: only tests and their rigs use the rigs
            - pkg: github.com/yarnam/yarnam/internal/tools/
              desc: the tools are no part of the library
        records:
          list-mode: lax
          files: ["${base-path}/records/**", "!$test"]
          deny: &ours
            - pkg: github.com/yarnam/yarnam/
              desc: this package may import only those that .golangci.yml lists for it
          allow:
            - github.com/yarnam/yarnam/internal/wire/sentinel
        conf:
          list-mode: lax
          files: ["${base-path}/conf/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/internal/wire/amenv
        rpc:
          list-mode: lax
          files: ["${base-path}/rpc/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/storage/seam
            - github.com/yarnam/yarnam/internal/auth/krb
            - github.com/yarnam/yarnam/internal/auth/sasl
            - github.com/yarnam/yarnam/internal/auth/tokenfile
        amrm:
          list-mode: lax
          files: ["${base-path}/amrm/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/nm$
            - github.com/yarnam/yarnam/amrm/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/
        nm:
          list-mode: lax
          files: ["${base-path}/nm/**", "!${base-path}/nm/launch/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/nm/internal/
            - github.com/yarnam/yarnam/internal/wire/
        nm-launch:
          list-mode: lax
          files: ["${base-path}/nm/launch/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/internal/wire/
        dfs:
          list-mode: lax
          files: ["${base-path}/dfs/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/storage/
        changelog:
          list-mode: lax
          files: ["${base-path}/changelog/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/dfs
            - github.com/yarnam/yarnam/changelog/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/storage/
        rm:
          list-mode: lax
          files: ["${base-path}/rm/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/dfs
            - github.com/yarnam/yarnam/changelog
            - github.com/yarnam/yarnam/rm/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/
            - github.com/yarnam/yarnam/internal/storage/
        master:
          list-mode: lax
          files: ["${base-path}/master/*.go", "${base-path}/master/internal/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/amrm
            - github.com/yarnam/yarnam/nm
            - github.com/yarnam/yarnam/dfs
            - github.com/yarnam/yarnam/changelog
            - github.com/yarnam/yarnam/master/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/
            - github.com/yarnam/yarnam/internal/storage/
        # A layer uses only what a user could use.
        layers:
          list-mode: lax
          files: ["${base-path}/master/*/**", "!${base-path}/master/internal/**", "!$test"]
          deny:
            - pkg: github.com/yarnam/yarnam/internal/
              desc: layers use the public API only
            - pkg: github.com/yarnam/yarnam/master/internal/
              desc: layers use the public API only
        # A production binary does not link the embedded cluster.
        layers-without-yarntest:
          list-mode: lax
          files: ["${base-path}/master/*/*.go", "!$test"]
          deny:
            - pkg: github.com/yarnam/yarnam/yarntest
              desc: put what needs the embedded cluster in a package below this one
        master-statuspage:
          list-mode: lax
          files: ["${base-path}/master/statuspage/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/amrm
            - github.com/yarnam/yarnam/changelog$
            - github.com/yarnam/yarnam/rm$
            - github.com/yarnam/yarnam/master$
        master-prom:
          list-mode: lax
          files: ["${base-path}/master/prom/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/master$
        # The servers' side imports none of the clients.
        yarntest:
          list-mode: lax
          files: ["${base-path}/yarntest/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/yarntest/internal/
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/sasl
            - github.com/yarnam/yarnam/internal/auth/tokenfile
        examples:
          list-mode: lax
          files: ["${base-path}/examples/**", "!$test"]
          deny:
            - pkg: github.com/yarnam/yarnam/internal/
              desc: examples use the public API only
        wire-above-rpc:
          list-mode: lax
          files: ["${base-path}/internal/wire/rmservice/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
        wire:
          list-mode: lax
          files: ["${base-path}/internal/wire/**", "!${base-path}/internal/wire/rmservice/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/sasl
            - github.com/yarnam/yarnam/internal/auth/tokenfile
        auth-below-rpc:
          list-mode: lax
          files: ["${base-path}/internal/auth/{krb,sasl,tokenfile}/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/sasl
        auth:
          list-mode: lax
          files: ["${base-path}/internal/auth/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/dfs
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/
            - github.com/yarnam/yarnam/internal/storage/store$
            - github.com/yarnam/yarnam/internal/storage/bucket$
            - github.com/yarnam/yarnam/internal/storage/remotelogs$
        storage:
          list-mode: lax
          files: ["${base-path}/internal/storage/**", "!$test"]
          deny: *ours
          allow:
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/conf
            - github.com/yarnam/yarnam/rpc
            - github.com/yarnam/yarnam/dfs
            - github.com/yarnam/yarnam/internal/wire/
            - github.com/yarnam/yarnam/internal/auth/kms
            - github.com/yarnam/yarnam/internal/auth/sasl
            - github.com/yarnam/yarnam/internal/storage/
        # The cores import nothing but these: no lock, context, I/O or client.
        cores:
          list-mode: strict
          files: ["${base-path}/master/internal/core/*.go", "${base-path}/master/pool/internal/core/*.go", "${base-path}/master/service/internal/reconcile/*.go", "${base-path}/amrm/internal/{asks,liveness}/*.go", "!$test"]
          allow:
            - bytes
            - cmp
            - container/
            - encoding/binary
            - errors
            - fmt
            - hash/fnv
            - iter
            - maps
            - math$
            - math/bits
            - math/rand/v2
            - slices
            - sort
            - strconv
            - strings
            - time$
            - unicode
            - unique
            - github.com/yarnam/yarnam/records
            - github.com/yarnam/yarnam/changelog$
            - github.com/yarnam/yarnam/amrm/internal/
            - github.com/yarnam/yarnam/internal/wire/idmap
            - github.com/yarnam/yarnam/internal/wire/request
            - github.com/yarnam/yarnam/internal/wire/sentinel

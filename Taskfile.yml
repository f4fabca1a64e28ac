version: "3"

tasks:
  default:
    silent: true
    cmds:
      - "{{shellQuote .TASK_EXE}} --list"

  build:
    desc: Build a static bin/kcm
    env:
      CGO_ENABLED: "0"
    cmds:
      - go build -tags urfave_cli_no_docs -trimpath -ldflags "-s -w" -o bin/kcm{{exeExt}} ./cmd/kcm

  test:
    desc: Run the tests; one whose program is missing skips and says why
    cmds:
      - go test {{.CLI_ARGS}} ./...

  lint:
    desc: Lint all code, tests included
    cmds:
      - golangci-lint run ./...
      - go vet ./...

  bench:
    desc: Measure kcm beside its peers
    cmds:
      - go run ./internal/testing/bench {{.CLI_ARGS}}

  docs:
    desc: Write the command reference again from the help
    cmds:
      - go run ./cmd/kcm help --format markdown > docs/commands.md

  picture:
    desc: Draw the guide's picture again from the real picker; needs tmux
    cmds:
      - go run ./internal/demo/picture docs/picker.svg

  release:
    desc: Build archives for every system, .deb packages, checksums and the Homebrew, Scoop and krew manifests in dist/
    env:
      KCM_VERSION:
        sh: git describe --tags --dirty 2>/dev/null || echo "0.0.0+g$(git rev-parse --short HEAD)"
      # Where the manifests say that the archives are.
      KCM_DOWNLOAD_URL: '{{.KCM_DOWNLOAD_URL | default (print "file://" .ROOT_DIR "/dist")}}'
    cmds:
      - goreleaser release --snapshot --clean {{.CLI_ARGS}}

  demo:
    desc: Try kcm against a local stand-in for AWS, in a scratch folder
    interactive: true
    cmds:
      - go run ./internal/demo {{.CLI_ARGS}}

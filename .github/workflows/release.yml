name: Test, build and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make lint
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-capture test-runner
        env:
          # PyTorch's default build brings gigabytes of CUDA.
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

  # Only Linux can build them, and every installer carries them.
  runners:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make runners
      - uses: actions/upload-artifact@v7
        with:
          name: runners
          path: build/runners/*.tar.xz

  build:
    needs: runners
    strategy:
      fail-fast: false
      matrix:
        # Each container is the oldest Ubuntu whose glibc Qt's wheels allow. --init reaps the tests' orphans.
        include:
          - os: ubuntu-24.04
            container: {image: "ubuntu:22.04", options: --init}
          - os: ubuntu-24.04-arm
            container: {image: "ubuntu:24.04", options: --init}
          - os: windows-2025
          - os: macos-15
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container || '' }}
    env:
      SIGNS_WINDOWS: ${{ secrets.WINDOWS_CERTIFICATE != '' }}
      SIGNS_MACOS: ${{ secrets.MACOS_CERTIFICATE != '' }}
    steps:
      - name: Prepare the container
        if: runner.os == 'Linux'
        run: |
          apt-get update
          DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
            ca-certificates git libexpat1 libreadline8 libsqlite3-0 lsb-release
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          # The host's cached Pythons are built for its own, newer glibc. A new one looks for its library at the link.
          mkdir /opt/tools
          ln -s /opt/tools /opt/hostedtoolcache
          printf '%s\n' AGENT_TOOLSDIRECTORY=/opt/tools LANG=C.UTF-8 >> "$GITHUB_ENV"

      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: sh packaging/linux/system-packages.sh installer
      - run: python -m pip install --editable '.[dev,installer]'
      - run: python -m pytest -n auto

      - name: Install NSIS
        if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          printf '%s\n' 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"

      - name: Import the Windows certificate
        if: runner.os == 'Windows' && env.SIGNS_WINDOWS == 'true'
        shell: pwsh
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
        run: |
          $file = "$env:RUNNER_TEMP\signing.pfx"
          [IO.File]::WriteAllBytes($file, [Convert]::FromBase64String($env:CERTIFICATE))
          $password = ConvertTo-SecureString $env:PASSWORD -AsPlainText -Force
          $certificate = Import-PfxCertificate $file -CertStoreLocation Cert:\CurrentUser\My -Password $password
          "WINDOWS_CERTIFICATE_SHA1=$($certificate.Thumbprint)" >> $env:GITHUB_ENV
          (Get-Item "${env:ProgramFiles(x86)}\Windows Kits\10\bin\*\x64\signtool.exe")[-1].DirectoryName >> $env:GITHUB_PATH

      - name: Import the macOS certificate
        if: runner.os == 'macOS' && env.SIGNS_MACOS == 'true'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          IDENTITY: ${{ secrets.MACOS_SIGNING_IDENTITY }}
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
          APPLE_TEAM: ${{ secrets.APPLE_TEAM_ID }}
        run: |
          base64 --decode <<< "$CERTIFICATE" > "$RUNNER_TEMP/signing.p12"
          security create-keychain -p "$PASSWORD" signing.keychain
          security set-keychain-settings -t 7200 signing.keychain
          security default-keychain -s signing.keychain
          security list-keychains -d user -s signing.keychain
          security unlock-keychain -p "$PASSWORD" signing.keychain
          security import "$RUNNER_TEMP/signing.p12" -k signing.keychain -P "$PASSWORD" -T /usr/bin/codesign
          security set-key-partition-list -S apple-tool:,apple: -s -k "$PASSWORD" signing.keychain
          xcrun notarytool store-credentials etstudio --apple-id "$APPLE_ID" --password "$APPLE_PASSWORD" --team-id "$APPLE_TEAM"
          printf '%s\n' "MACOS_SIGNING_IDENTITY=$IDENTITY" MACOS_NOTARY_PROFILE=etstudio >> "$GITHUB_ENV"

      - uses: actions/download-artifact@v8
        with:
          name: runners
          path: build/runners
      - run: python packaging/build.py

      - name: Install the package and run it
        run: |
          case "$RUNNER_OS" in
            Linux)
              python -m pytest -m packaged tests/packaging/test_wayland.py
              apt-get install -y ./dist/*.deb
              app=(xvfb-run -a env QT_QPA_PLATFORM=xcb /usr/bin/etstudio) ;;
            Windows)
              MSYS_NO_PATHCONV=1 ./dist/*-setup.exe /S
              app=("$LOCALAPPDATA/Programs/etstudio/etstudio.exe") ;;
            macOS)
              hdiutil attach dist/*.dmg
              app=(/Volumes/etstudio/etstudio.app/Contents/MacOS/etstudio) ;;
          esac
          "${app[@]}" report tests/fixtures/convnet_xnnpack | grep XNNPACK
          "${app[@]}" --demo --screenshot demo.png
          test -s demo.png

      - uses: actions/upload-artifact@v7
        with:
          name: installers-${{ matrix.os }}
          if-no-files-found: error
          path: |
            dist/*.deb
            dist/*.tar.gz
            dist/*-setup.exe
            dist/*.dmg

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: installers-*
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

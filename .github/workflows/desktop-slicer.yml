name: Self-tests in desktop Slicer

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  self-tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022]
        slicer: ["5.10.0", "5.12.3"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      LANG: C.UTF-8
      DOWNLOAD: https://download.slicer.org/download?stability=release&version=${{ matrix.slicer }}
      SELF_TESTS_PASSED: ${{ github.workspace }}/self-tests-passed
    steps:
      - uses: actions/checkout@v4

      - name: Install Slicer on Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin libsm6
          mkdir "$RUNNER_TEMP/Slicer"
          curl -fL "$DOWNLOAD&os=linux" | tar xz --strip-components=1 -C "$RUNNER_TEMP/Slicer"

      - name: Install Slicer on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          curl.exe -fL "$env:DOWNLOAD&os=win" -o "$env:RUNNER_TEMP\setup.exe"
          Start-Process -Wait "$env:RUNNER_TEMP\setup.exe" -ArgumentList "/S", "/D=$env:RUNNER_TEMP\Slicer"

      - name: Install software OpenGL on Windows
        if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v2

      - name: Install the Python packages
        run: |
          "$RUNNER_TEMP/Slicer/bin/PythonSlicer" -m pip install torch --index-url https://download.pytorch.org/whl/cpu
          "$RUNNER_TEMP/Slicer/bin/PythonSlicer" -m pip install safetensors nibabel

      - name: Run the self-tests
        run: |
          screen=()
          if [ "$RUNNER_OS" = Linux ]; then screen=(xvfb-run -a); fi
          "${screen[@]}" "$RUNNER_TEMP/Slicer/Slicer" --no-splash --testing \
            --additional-module-paths "$GITHUB_WORKSPACE/LAASegmentation" "$GITHUB_WORKSPACE/LASegmentation" \
            --python-script "$GITHUB_WORKSPACE/Testing/tools/desktop_self_tests.py"
          test -f "$SELF_TESTS_PASSED"

#!/usr/bin/env bash
# Usage: [CDCFS_BUILD=DIR] etc/examples/lint.sh
# Lints and type-checks the examples in Python, JavaScript, Go and Java, installing what is missing.
# Those in C and shell are checked with the rest of the project.
set -euo pipefail
work=$(realpath -m "${CDCFS_BUILD:-$(dirname "$0")/../../build}/lint")
cd "$(dirname "$0")"

declare -A debian_package=([flake8]=flake8 [mypy]=mypy [node]=nodejs [npm]=npm [go]=golang-go
    [javac]=default-jdk-headless)
npm_packages=(eslint@9.17.0 @eslint/js@9.17.0 typescript@5.7.2 @types/node@18.19.68)
modules=$work/node_modules

install_tools() {
    local program missing=()
    for program in "${!debian_package[@]}"; do
        command -v "$program" >/dev/null || missing+=("${debian_package[$program]}")
    done
    ((${#missing[@]} == 0)) || ../deps.sh install "${missing[@]}"
    mkdir -p "$work"
    if ! cmp -s "$work/installed" - <<<"${npm_packages[*]}"; then
        npm install --prefix "$work" --loglevel=error --no-audit --no-fund --ignore-scripts \
            "${npm_packages[@]}"
        echo "${npm_packages[*]}" >"$work/installed"
    fi
}

install_tools

flake8 consumer.py
mypy --strict --no-error-summary --cache-dir="$work/mypy" consumer.py

NODE_PATH=$modules "$modules/.bin/eslint" --max-warnings=0 .
"$modules/.bin/tsc" --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2022 \
    --module nodenext --typeRoots "$modules/@types" --types node consumer.mjs

gofmt consumer.go | diff -u consumer.go -
GOCACHE=${work%/*}/go-cache go vet consumer.go

javac -Xlint:all -Werror -d "$work/java" Consumer.java

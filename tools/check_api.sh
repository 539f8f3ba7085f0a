#!/bin/bash
# Checks that a program written against a release still compiles: tools/check_api.sh RELEASE, with its commit or tag.
# It needs cargo-semver-checks, which takes too long to build for .ci/run.
set -euo pipefail
cd "$(dirname "$0")/.."
release=${1:?give the commit of the release}

# Every library that the release had is checked. The folder of the program is not a crate.
packages=()
for manifest in $(git ls-tree -r --name-only "$release" | grep -E '^(crates/[^/]+|langdata)/Cargo.toml$'); do
    packages+=("--package=ocrtrain-$(basename "$(dirname "$manifest")")")
done
if git cat-file -e "$release:src/lib.rs" 2>/dev/null; then
    packages+=(--package=ocrtrain)
fi
# Without one folder for all, every dependency is compiled twice for each crate.
export CARGO_BUILD_BUILD_DIR=$PWD/target/semver-build
cargo semver-checks --baseline-rev "$release" --release-type minor --default-features "${packages[@]}"

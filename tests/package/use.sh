#!/usr/bin/env bash
# Usage: use.sh install|archive|subdirectory|fetch SOURCE_DIR BUILD_DIR
# Builds and runs the project in this folder against cdib, working in the current folder.
set -euo pipefail
way=$1 source=$2 build=$3

case $way in
  install)
    cmake --install "$build" --prefix installed
    mv installed moved # the package must not remember where it was put
    options=(-DCMAKE_PREFIX_PATH="$PWD/moved" -DEXAMPLE="$source/tests/package/first_release.cpp")
    ;;
  archive)
    cpack --config "$build/CPackConfig.cmake" -B "$PWD/packed"
    mkdir unpacked
    tar -xf packed/cdib-*.tar.gz -C unpacked --strip-components=1
    [[ ! -e $build/bin/cdib ]] || unpacked/bin/cdib --help
    options=(-DCMAKE_PREFIX_PATH="$PWD/unpacked")
    ;;
  subdirectory)
    options=(-DCDIB_FOLDER="$source")
    ;;
  fetch)
    # A repository of its own holds what is on disk now, committed or not.
    git init --quiet --initial-branch=main origin
    cp -R "$source"/{CMakeLists.txt,cmake,include} origin
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m cdib
    options=(-DCDIB_URL="file://$PWD/origin")
    ;;
esac

cmake -S "$source/tests/package" -B shop -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${options[@]}"
cmake --build shop
ctest --test-dir shop --output-on-failure --no-tests=error

tuned=$(grep -e -march shop/compile_commands.json | grep -o 'uses_[a-z]*' | sort -u || true)
if [[ $tuned != uses_native ]]; then
  echo "cdib::native alone should add -march, but it reached: $tuned" >&2
  exit 1
fi

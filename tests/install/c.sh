# shellcheck shell=bash disable=SC2154
# Installs the library, moves the installed tree, and builds the frozen C client against it in both usual ways.

quietly cmake --install "$build" --prefix "$scratch/first place"
mv "$scratch/first place" "$scratch/prefix"
cp tests/install/project/CMakeLists.txt tests/abi/v1_0/client.c "$scratch"
cd "$scratch" || exit

echo "find_package"
quietly cmake -G Ninja -S . -B build -DCMAKE_PREFIX_PATH="$scratch/prefix"
quietly cmake --build build
build/client "$samples"

echo "pkg-config"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name gpucore.pc)")
export PKG_CONFIG_PATH
read -ra flags < <(pkg-config --cflags --libs gpucore)
cc -std=c99 -pedantic -Wall -Wextra -Werror client.c "${flags[@]}" -o client
LD_LIBRARY_PATH=$(pkg-config --variable=libdir gpucore) ./client "$samples"

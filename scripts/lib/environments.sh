# shellcheck shell=bash disable=SC2154
# Other Pythons than the user's, for the stages that need them. Each is made once, in build/environments.

# enter_environment NAME CONDA_PACKAGE... [-- PIP_REQUIREMENT...]: $python is then that environment's, and imports
# gpucore and pytest. Fails, with nothing changed, where the environment is missing and cannot be made.
enter_environment() {
  local prefix=$root/build/environments/$1
  if [[ ! -f $prefix/recipe || $(<"$prefix/recipe") != "$*" ]]; then
    has micromamba || return
    say "Making build/environments/$1"
    make_environment "$prefix" "${@:2}" || return
    echo "$*" >"$prefix/recipe"
  fi
  need_extension_for "$prefix"
  python=$prefix/bin/python
}

make_environment() {
  local prefix=$1 packages=(pip pytest pytest-timeout)
  while shift && (($#)) && [[ $1 != -- ]]; do packages+=("$1"); done
  rm -rf "$prefix"
  quietly micromamba create -y --no-pyc -p "$prefix" -c conda-forge "${packages[@]}" || return
  (($# == 0)) || quietly "$prefix/bin/python" -m pip install --no-compile "${@:2}"
}

# need_extension_for PREFIX: the build's own extension module serves if it can. The library always does.
need_extension_for() {
  local suffix folder=$build-${1##*/}
  suffix=$("$1/bin/python" -c 'import sysconfig; print(sysconfig.get_config_var("EXT_SUFFIX"))')
  [[ ! -f $build/python/gpucore/_native$suffix ]] || return 0
  configure_project "$root/tests/install/extension" "$folder" -DPython_EXECUTABLE="$1/bin/python" \
    -DGPUCORE_LIBRARY="$build/lib/libgpucore.so" -DCMAKE_CXX_FLAGS_RELEASE='-O0 -DNDEBUG' \
    -DGPUCORE_PYBIND11_INCLUDE_DIR="$("$python" -c 'import pybind11; print(pybind11.get_include())')" ||
    die "the extension module cannot be configured for $1/bin/python"
  compile "$folder" || die "the extension module does not build for $1/bin/python"
  export PYTHONPATH=$folder/python
}

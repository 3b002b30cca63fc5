# shellcheck shell=bash disable=SC2154
# Installs the Python package by each route into a clean environment, and runs the frozen client there.

publish "$scratch/gpucore"
cd "$scratch" || exit
unset PYTHONPATH
# With the usual build's options and depth of folders, the compiler cache has already seen the core and the extension.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch SKBUILD_BUILD_DIR=build/release
export CMAKE_ARGS="-DGPUCORE_UNITY=$unity ${GPUCORE_CMAKE_ARGS:-}"

# install_and_run ENVIRONMENT REQUIREMENT
install_and_run() {
  "$python" -m venv --without-pip "$1"
  quietly "$python" -m pip --python "$1/bin/python" install --no-compile "$2"
  "$1/bin/python" "$samples/client.py" "$samples"
  "$1/bin/gpucore" --help >/dev/null
}

echo "a wheel, with NVIDIA's wheels in place of a toolkit"
quietly "$python" -m build --wheel --sdist --outdir dist gpucore
(
  unset CUDA_HOME CUDA_PATH CONDA_PREFIX GPUCORE_CUDA_ROOT LD_LIBRARY_PATH
  install_and_run wheel "$(echo dist/*.whl)[cu13]"
  wheel/bin/python - <<'PYTHON'
import sys, gpucore
toolchain = gpucore.toolchain()
for path in (gpucore.__file__, toolchain.nvrtc_path, toolchain.include_dir):
    assert str(path).startswith(sys.prefix), f"{path} is not from the new environment"
PYTHON
)

# These two also stand for machines without nvcc.
CMAKE_ARGS+=" -DGPUCORE_CUDA_ARCHITECTURES=OFF"
echo "an sdist"
install_and_run sdist dist/*.tar.gz
echo "a git URL"
install_and_run git "git+file://$scratch/gpucore"

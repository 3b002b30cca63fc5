# shellcheck shell=bash disable=SC2154
# The stages of scripts/test. Each runs in the repository's root, with an empty folder of its own in $scratch.

SKIPPED=77
samples=$root/tests/abi/v1_0

skip() {
  echo "Skipped: $*"
  exit $SKIPPED
}

on_gpu() { [[ ${GPUCORE_DEVICE:-} != cpu* ]]; }

need_for() {
  case $1 in
    go | go-race | contracts | demo | bench | lint) [[ ${GPUCORE_GO_PROGRAMS:-} ]] || need_go ;;&
    python) want_python kernel-tuner ;;
    contracts) want_python pycparser ;;
    install-c) need_commands pkg-config make ;;
    install-go) need_commands git pkg-config && need_go ;;
    install-python) need_commands git && need_python build 'pip>=22.3' ;;
    asan | tsan | fuzz) need_sanitizers ;;
  esac
}

# These spend their time inside NVRTC and nvcc, where another driver changes nothing and no race can be seen.
slow_compiles='NewerLibraries.*:HostCode.*:Nvcc.*:Shipping.SoDoesNvcc:ToolkitHeaders.*'

# want_python REQUIREMENT: a package that only a few tests need is no reason for a machine without a network to run none.
want_python() {
  if (PIP_RETRIES=0 PIP_DEFAULT_TIMEOUT=10 need_python "$1") 2>/dev/null; then
    need_python "$1"
  else
    say "$1 could not be installed, so the tests that need it are skipped"
  fi
}

# The fuzzers need Clang, which also instruments code in less time than GCC.
need_sanitizers() {
  need_commands clang++:clang
  clang++ -fsanitize=fuzzer -x c++ - -o /dev/null &>/dev/null \
    <<<'extern "C" int LLVMFuzzerTestOneInput(const char*, unsigned long) { return 0; }' ||
    apt_install libclang-rt-dev
}

# run_ctest FOLDER ARGUMENT...: CTest alone would count a program as passed without saying what it skipped.
run_ctest() {
  local status=0
  ctest --test-dir "$1" -j "$cores" --timeout "${GPUCORE_TEST_TIMEOUT:-600}" --no-tests=error --output-on-failure \
    "${@:2}" || status=$?
  grep -E '^\[  SKIPPED \] [A-Z][^ ]*$' "$1/Testing/Temporary/LastTest.log" || true
  awk '/^\[       OK \]/ { passed++ } /^\[  FAILED  \].* ms\)$/ { failed++ } /^\[  SKIPPED \].* ms\)$/ { skipped++ }
       END { printf "GoogleTest: %d passed, %d failed, %d skipped\n", passed, failed, skipped }' \
    "$1/Testing/Temporary/LastTest.log"
  return $status
}

run_pytest() {
  "$python" -m pytest -q -rfEs --tb=short --timeout "${GPUCORE_TEST_TIMEOUT:-600}" -p no:cacheprovider "$@"
}

# Go names the tests that it skips only among all the others.
summarize_go() {
  awk '/^ *--- PASS/ { passed++; next } /^ *--- FAIL/ { failed++ } /^ *--- SKIP/ { skipped++ }
       /^=== |^PASS$|no test files/ { next } { print; fflush() }
       END { printf "go: %d passed, %d failed, %d skipped\n", passed, failed, skipped }'
}

run_go_tests() { go test -v -count=1 -vet=off -timeout "${GPUCORE_TEST_TIMEOUT:-600}s" "$@" ./... 2>&1 | summarize_go; }

run_prebuilt_go_tests() {
  local program package status=0
  while read -r program; do
    package=$(dirname "$program")
    (cd "$package" && with_built_library "$GPUCORE_GO_PROGRAMS/tests/$program" -test.v \
      -test.timeout "${GPUCORE_TEST_TIMEOUT:-600}s" </dev/null) || status=1
  done < <(find "$GPUCORE_GO_PROGRAMS/tests" -type f -printf '%P\n')
  return $status
}

with_cached_cgo() {
  has ccache || { "$@"; return; }
  local compiler=$CXX
  CACHED_CXX=$compiler CXX="'$root/scripts/lib/cached_compiler.sh'" CCACHE_IGNOREOPTIONS='-frandom-seed=*' "$@"
}

# publish FOLDER: a git repository of the working tree, as a user would find it at version 1.0.0.
publish() {
  mkdir "$1"
  git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$1"
  git -C "$1" init -q
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Snapshot
  git -C "$1" -c tag.gpgsign=false tag v1.0.0
}

# Side by side, a stage that builds again would relink what the others are running.
run_script() { PYTHON=$python GPUCORE_BUILT=1 "$@"; }

stage_native() { run_ctest "$build"; }

# run_python_tests ARGUMENT...
run_python_tests() {
  local workers=()
  if ((cores >= 8)) && [[ ! $(lacking_packages "$python" pytest-xdist) ]]; then workers=(-n 4 --dist loadfile); fi
  run_pytest "${workers[@]}" "$@" tests/python
}

stage_python() { run_python_tests -m 'not frameworks'; }

# importable MODULE...
importable() {
  "$python" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "$@"
}

has_a_framework() { importable torch || importable jax; }

stage_frameworks() {
  local version
  version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
  importable torch jax ||
    enter_environment frameworks "python=$version" pytorch-cpu -- jax ml_dtypes 'dask[array]' distributed ||
    has_a_framework || skip "this needs PyTorch and JAX, or micromamba and a network to install them"
  run_python_tests -m frameworks
}

# test_in_environment NAME CONDA_PACKAGE...
test_in_environment() (
  enter_environment "$@" || skip "the environment '$1' needs micromamba and a network"
  "$python" -c 'import sys, numpy; print("Python", sys.version, "with NumPy", numpy.__version__)' &&
    run_python_tests -m 'not frameworks' \
      --ignore-glob=tests/python/test_{'tuning*','check_*',command,examples,existing_files,shipping}.py \
      --ignore-glob=tests/python/test_{allocation,bulk_copies,clusters,matrix_instructions,wgmma}.py
)

# The oldest Python and NumPy that pyproject.toml admits, and a Python with no GIL.
stage_pythons() {
  local oldest=0 free_threaded=0
  test_in_environment oldest python=3.11 numpy=1.26 || oldest=$?
  export PYTHONWARNINGS='error:The global interpreter lock' # An import that turns it back on is then an error.
  test_in_environment free-threaded python-freethreading=3.14 numpy || free_threaded=$?
  ((oldest == 0 || oldest == SKIPPED)) || return "$oldest"
  return $((free_threaded ? free_threaded : oldest))
}

# test_with_toolkit VERSION: the tests of compiling, and of the kernels that the library compiles for itself.
test_with_toolkit() {
  use_toolkit "$1" || skip "CUDA $1 could not be installed"
  local status=0
  local -x GPUCORE_CACHE_DIR=$scratch/$1 # What an earlier run compiled would prove nothing.
  "$python" -c 'import gpucore; print(gpucore.toolchain())'
  "$build/bin/test_compile" --gtest_brief=1 --gtest_filter='-Caching.*:Eviction.*' || status=1
  "$build/bin/test_api" --gtest_brief=1 --gtest_filter='Source.*:Compile*:Reflection*:GridSync*:LayoutTest.*' || status=1
  run_pytest tests/compilers || status=1
  return $status
}

stage_oldest_nvrtc() { test_with_toolkit 12.0; }

stage_nvrtcs() {
  local version status worst=0
  for version in 12.0 12.4 newest; do
    status=0
    (test_with_toolkit $version) || status=$?
    ((status == 0 || (worst != 0 && worst != SKIPPED))) || worst=$status
  done
  return $worst
}

stage_poor_driver() {
  local of_the_compiler="AheadOfTime.*:Cache.*:Compile*:DeviceCodeAlone.*:Linking.*:Reflection*:Source.*:$slow_compiles"
  GPUCORE_DEVICE=cpu GPUCORE_CPU_DRIVER=12.0,no-pools,low-free,overheads \
    "$build/bin/test_api" --gtest_brief=1 --gtest_filter="-$of_the_compiler"
}

stage_go() {
  if [[ ! ${GPUCORE_GO_PROGRAMS:-} ]]; then
    with_cached_cgo run_go_tests
  else
    [[ -d $GPUCORE_GO_PROGRAMS/tests ]] || die "$GPUCORE_GO_PROGRAMS holds no tests; fill it with scripts/build-go"
    run_prebuilt_go_tests 2>&1 | summarize_go
  fi
}

stage_go_race() {
  [[ ! ${GPUCORE_GO_PROGRAMS:-} ]] || skip "this needs Go itself"
  GOEXPERIMENT=cgocheck2 with_built_library run_go_tests -race -tags gpucore_system -skip MatchesTheRecorded
}

stage_contracts() {
  local client
  for client in tests/abi/v*/client; do need_go_program "$client"; done
  GPUCORE_GO_PROGRAMS=$go_programs with_built_library run_pytest tests/abi tests/layers tests/docs tests/cpp
}

stage_lint() { run_script scripts/lint; }

stage_demo() { run_script scripts/demo; }

stage_bench() {
  run_script scripts/bench --small --json "$scratch/bench.json"
  "$python" bench/chart.py "$scratch/bench.json" "$scratch/chart.svg"
}

stage_install_c() { source tests/install/c.sh; }
stage_install_python() { source tests/install/python.sh; }
stage_install_go() { source tests/install/go.sh; }

# build_instrumented NAME SANITIZERS TARGETS ARGUMENT...: a build beside the usual one, in $instrumented. The
# sanitizers cannot see into NVIDIA's driver, so what follows uses the CPU device.
build_instrumented() {
  local targets
  read -ra targets <<<"$3"
  instrumented=$build-$1
  export GPUCORE_DEVICE=cpu
  local -x CCACHE_DEPEND=1 # No other build shares its objects, so preprocessing them first would be in vain.
  {
    flock 9
    configure "$instrumented" -DCMAKE_BUILD_TYPE=Instrumented -DCMAKE_{C,CXX}_FLAGS_INSTRUMENTED='-O1 -g1' \
      -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
      -DGPUCORE_SANITIZE="$2" -DGPUCORE_CUDA_ARCHITECTURES=OFF -DGPUCORE_TESTS=ON "${@:4}"
    compile "$instrumented" "${targets[@]}"
  } 9>"$instrumented.lock"
}

# The fuzzers share this build with the tests.
build_with_asan() {
  export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$root/tests/sanitizers/leaks.txt:print_suppressions=0
  build_instrumented asan address,undefined,fuzzer-no-link all -DGPUCORE_FUZZ_COMPARISONS="${GPUCORE_FUZZ_SECONDS:+ON}"
}

stage_asan() {
  build_with_asan
  # These are slow here, and spend their time in NVRTC, in arithmetic, or in readers that the fuzzers cover.
  local slow='Nesting.*:GridSync*:NewerLibraries.*:*Toolkit*:*.SoDoesNvcc:*.F16cGives*:Search.AdaptiveFinds*'
  slow+=':Search.SamplesOrRefuses*:Precompiling.Messages*:Precompiling.NeverServes*:Caching.EveryPart*'
  GTEST_FILTER=${GTEST_FILTER:--$slow} run_ctest "$instrumented"
}

stage_tsan() {
  # A process that exits skips the library's teardown, and so leaves its threads unjoined.
  export TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0:report_thread_leaks=0
  TSAN_OPTIONS+=:suppressions=$root/tests/sanitizers/threads.txt
  local with_threads='test_abuse test_api test_copy test_cpu test_order test_ptx test_runtime test_support test_tune'
  local of_one_thread='GridSync*:Declared*:DeviceCodeAlone.*:EveryFunction.*:Search.*:PtxFastPathTest.*:Linking.*'
  of_one_thread+=':Source.*:AheadOfTime.*:*.HoldsOnOneThread'
  local left_to_asan='*FailingTour.*:LayoutTest.*:FullDeviceTest.*:*.AMillion*'
  export GTEST_FILTER=${GTEST_FILTER:--$of_one_thread:$left_to_asan:$slow_compiles}
  build_instrumented tsan thread "$with_threads"
  run_ctest "$instrumented" -R "^(${with_threads// /|})$"
}

stage_fuzz() {
  local source name length=(-runs=2000 -max_total_time=5 -seed=1) status=0
  [[ ! ${GPUCORE_FUZZ_SECONDS:-} ]] || length=(-max_total_time="$GPUCORE_FUZZ_SECONDS")
  build_with_asan
  for source in tests/fuzz/*_fuzzer.cpp; do
    name=$(basename "$source" _fuzzer.cpp)
    mkdir "$scratch/$name"
    [[ ! -d tests/fuzz/seeds/$name ]] || cp "tests/fuzz/seeds/$name"/* "$scratch/$name"
    if "$instrumented/bin/${name}_fuzzer" "${length[@]}" -timeout=20 -artifact_prefix="$instrumented/$name-" \
      "$scratch/$name" &>"$scratch/log"; then
      echo "$name: $(grep '^Done' "$scratch/log")"
    else
      tail -n 60 "$scratch/log"
      status=1
    fi
  done
  return $status
}

stage_full_device() {
  on_gpu || skip "this needs a GPU; the other stages fill the CPU device"
  export GPUCORE_TEST_WHOLE_GPU=1
  "$build/bin/test_api" --gtest_brief=1 --gtest_filter='FullDeviceTest.*'
  run_pytest tests/python/test_shortages_and_stalls.py
}

stage_compute_sanitizer() {
  on_gpu || skip "this needs a GPU"
  has compute-sanitizer || die "install compute-sanitizer, which comes with the CUDA Toolkit"
  # It runs one kernel at a time and waits when a stream is released, which these tests would notice.
  local unfit='*.AHeldStreamDoesNotHoldUpAnother:*.CudasOwnStreamsCan*:*.AThousandPassAValueAlong'
  unfit+=':*.SynchronizeCoversEveryStream*:*.OrdersAnotherStreamEvenOnce*'
  unfit+=':*.AStreamWaitsForAForeignEventAndNothingLater:StallTest.*'
  # Tests provoke the driver's errors on purpose. Without padding, an overrun lands in the next array.
  local sanitizer=(compute-sanitizer --error-exitcode 1 --report-api-errors no --target-processes application-only
    --padding 256)
  [[ $("${sanitizer[@]}" "$python" tests/sanitizers/overrun.py 2>&1) == *"Invalid __global__ write"* ]] ||
    die "compute-sanitizer missed the overrun in tests/sanitizers/overrun.py, so its silence would prove nothing"
  "${sanitizer[@]}" "$build/bin/test_api" --gtest_brief=1 --gtest_filter="-$unfit"
}

#include "core/compile/source/standard_headers.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/compile/source/lexer.hpp"
#include "core/support/process.hpp"
#include "core/support/text.hpp"

// The assembler finds the file through the compiler's include path.
asm(R"(
  .pushsection .rodata
  .local gpucore_strided_header
gpucore_strided_header:
  .incbin "kernels/include/gpucore/strided.cuh"
  .byte 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const char gpucore_strided_header[];

namespace gpucore {
namespace {

// NVRTC has the functions built in, so these mostly supply types, macros and names in std. The integer types
// are those that <cuda/std/cstdint> declares under NVRTC, so that either may be included after the other.
constexpr std::string_view kStdintTypes = R"cuda(
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##LL
#define INTMAX_C(n) n##LL
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
#define UINTMAX_C(n) n##ULL
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INTMAX_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define SIZE_MAX 18446744073709551615UL
)cuda";

constexpr std::string_view kStddef = R"cuda(
typedef struct { alignas(16) long long __words[2]; } __gpucore_max_align;
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
namespace std {
typedef decltype(nullptr) nullptr_t;
typedef __gpucore_max_align max_align_t;
#if __cplusplus >= 201703L
enum class byte : unsigned char {};
#endif
}
)cuda";

constexpr std::string_view kSysTypes = R"cuda(
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;
)cuda";

constexpr std::string_view kLimitsMacros = R"cuda(
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ('\xff' > 0 ? 0 : SCHAR_MIN)
#define CHAR_MAX ('\xff' > 0 ? UCHAR_MAX : SCHAR_MAX)
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-9223372036854775807L - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
)cuda";

constexpr std::string_view kFloatMacros = R"cuda(
#define FLT_RADIX 2
#define FLT_EVAL_METHOD 0
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_DECIMAL_DIG 9
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_EPSILON 1.1920928955078125e-7F
#define FLT_TRUE_MIN 1.401298464324817e-45F
#define FLT_MIN 1.1754943508222875e-38F
#define FLT_MAX 3.4028234663852886e+38F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_DECIMAL_DIG 17
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_EPSILON 2.220446049250313e-16
#define DBL_TRUE_MIN 4.9406564584124654e-324
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
)cuda";

constexpr std::string_view kMathMacros = R"cuda(
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#else
#define INFINITY (1.0f / 0.0f)
#define NAN (-(0.0f / 0.0f))
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
template <class _T, class = decltype(_T() % 2)> struct __gpucore_from_integer { typedef double __real; };
template <class _T, class _U, bool = __is_class(_T) || __is_class(_U)> struct __gpucore_from_mixed {};
template <class _T, class _U> struct __gpucore_from_mixed<_T, _U, false> { typedef double __real; };
)cuda";

constexpr std::string_view kUnaryMath =
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log log10 "
    "log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
constexpr std::string_view kBinaryMath = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
constexpr std::string_view kOtherMath =
    "fma frexp ilogb ldexp llrint llround lrint lround modf nan remquo scalbln scalbn";

constexpr std::string_view kNumericLimits = R"cuda(
#include <float.h>
#include <math.h>
namespace std {
template <class _T> struct numeric_limits { static constexpr bool is_specialized = false; };
template <class _T> struct numeric_limits<const _T> : numeric_limits<_T> {};
template <class _T> struct numeric_limits<volatile _T> : numeric_limits<_T> {};
template <class _T> struct numeric_limits<const volatile _T> : numeric_limits<_T> {};
#define __GPUCORE_LIMIT(name, value) __host__ __device__ static constexpr __value name() noexcept { return value; }
template <class __value, int __bits = 8 * sizeof(__value)> struct __integer_limits {
  static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_bounded = true;
  static constexpr bool is_signed = !(__value(-1) > __value(0)), is_modulo = !is_signed && __bits > 1;
  static constexpr bool is_iec559 = false, has_infinity = false, has_quiet_NaN = false;
  static constexpr int radix = 2, digits = __bits - is_signed, digits10 = digits * 643 / 2136, max_digits10 = 0;
  __GPUCORE_LIMIT(max, __value(~0ULL >> (64 - digits)))
  __GPUCORE_LIMIT(min, __value(is_signed ? -1 - (long long)max() : 0))
  __GPUCORE_LIMIT(lowest, min())
  __GPUCORE_LIMIT(epsilon, 0)
  __GPUCORE_LIMIT(denorm_min, 0)
  __GPUCORE_LIMIT(infinity, 0)
  __GPUCORE_LIMIT(quiet_NaN, 0)
};
#define __GPUCORE_INTEGER(type) template <> struct numeric_limits<type> : __integer_limits<type> {};
__GPUCORE_INTEGER(char) __GPUCORE_INTEGER(signed char) __GPUCORE_INTEGER(unsigned char)
__GPUCORE_INTEGER(short) __GPUCORE_INTEGER(unsigned short) __GPUCORE_INTEGER(int) __GPUCORE_INTEGER(unsigned)
__GPUCORE_INTEGER(long) __GPUCORE_INTEGER(unsigned long)
__GPUCORE_INTEGER(long long) __GPUCORE_INTEGER(unsigned long long)
template <> struct numeric_limits<bool> : __integer_limits<bool, 1> {};
#define __GPUCORE_REAL(type, P) template <> struct numeric_limits<type> { \
  typedef type __value; \
  static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_bounded = true; \
  static constexpr bool is_signed = true, is_modulo = false; \
  static constexpr bool is_iec559 = true, has_infinity = true, has_quiet_NaN = true; \
  static constexpr int radix = 2, digits = P##_MANT_DIG, digits10 = P##_DIG, max_digits10 = P##_DECIMAL_DIG; \
  static constexpr int min_exponent = P##_MIN_EXP, max_exponent = P##_MAX_EXP; \
  static constexpr int min_exponent10 = P##_MIN_10_EXP, max_exponent10 = P##_MAX_10_EXP; \
  __GPUCORE_LIMIT(max, P##_MAX) __GPUCORE_LIMIT(min, P##_MIN) __GPUCORE_LIMIT(lowest, -P##_MAX) \
  __GPUCORE_LIMIT(epsilon, P##_EPSILON) __GPUCORE_LIMIT(denorm_min, P##_TRUE_MIN) \
  __GPUCORE_LIMIT(infinity, INFINITY) __GPUCORE_LIMIT(quiet_NaN, NAN) };
__GPUCORE_REAL(float, FLT)
__GPUCORE_REAL(double, DBL)
}
)cuda";

constexpr std::string_view kAlgorithm = R"cuda(
namespace std {
template <class _T> __host__ __device__ constexpr const _T& min(const _T& __a, const _T& __b) {
  return __b < __a ? __b : __a;
}
template <class _T> __host__ __device__ constexpr const _T& max(const _T& __a, const _T& __b) {
  return __a < __b ? __b : __a;
}
template <class _T> __host__ __device__ constexpr const _T& clamp(const _T& __v, const _T& __low, const _T& __high) {
  return __v < __low ? __low : __high < __v ? __high : __v;
}
}
)cuda";

// The real one is all host functions. Files include it out of habit, or for these.
constexpr std::string_view kDriverHeader = R"cuda(
#define CUDA_VERSION CUDART_VERSION
#define CU_TENSOR_MAP_NUM_QWORDS 16
typedef unsigned long long CUdeviceptr;
typedef struct CUtensorMap_st {
  alignas(__CUDACC_VER_MAJOR__ >= 13 ? 128 : 64) unsigned long long opaque[CU_TENSOR_MAP_NUM_QWORDS];
} CUtensorMap;
)cuda";

// Has no guard, as each inclusion follows NDEBUG anew.
constexpr std::string_view kAssert = R"cuda(
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__, sizeof(char)))
#endif
)cuda";

// `pattern` for each of `words`, which takes the place of every "@".
std::string for_each_word(std::string_view words, std::string_view pattern) {
  std::string out;
  Lexer lexer(words);
  for (Token word; (word = lexer.next()).kind != Token::Kind::end;) {
    for (const char c : pattern) c == '@' ? out += word.text : out += c;
  }
  return out;
}

std::string in_std(std::string_view declarations) { return text("namespace std {\n", declarations, "}\n"); }
std::string also_in_std(std::string_view names) { return in_std(for_each_word(names, "using ::@;\n")); }

std::string stdint_header() {
  std::string out = text(kStdintTypes, also_in_std("intptr_t uintptr_t intmax_t uintmax_t"),
                         for_each_word("8 16 32 64",
                                       "#define INT@_MIN (-INT@_MAX - 1)\n"
                                       "namespace std { using ::int@_t; using ::uint@_t; }\n"));
  for (const auto& [kind, macro] : {std::pair{"least", "LEAST"}, std::pair{"fast", "FAST"}}) {
    out +=
        for_each_word("8 16 32 64", text("typedef int@_t int_", kind, "@_t;\ntypedef uint@_t uint_", kind,
                                         "@_t;\nnamespace std { using ::int_", kind, "@_t; using ::uint_",
                                         kind, "@_t; }\n#define INT_", macro, "@_MIN INT@_MIN\n#define INT_",
                                         macro, "@_MAX INT@_MAX\n#define UINT_", macro, "@_MAX UINT@_MAX\n"));
  }
  return out;
}

std::string inttypes_header() {
  return text("#include <stdint.h>\n",
              for_each_word("d i o u x X",
                            "#define PRI@8 \"@\"\n#define PRI@16 \"@\"\n#define PRI@32 \"@\"\n"
                            "#define PRI@64 \"ll@\"\n#define PRI@PTR \"ll@\"\n"));
}

// NVRTC has only the overloads for all float and all double, which leaves pow(2, n) ambiguous.
std::string math_header() {
  constexpr std::string_view kForIntegers =
      "template <class _T> __device__ typename __gpucore_from_integer<_T>::__real @(_T __x) { return "
      "::@(double(__x)); }\n";
  constexpr std::string_view kForMixedTypes =
      "template <class _T, class _U> __device__ typename __gpucore_from_mixed<_T, _U>::__real @(_T __x, _U "
      "__y) {\n"
      "  return ::@(double(__x), double(__y));\n}\n";
  return text(
      kMathMacros, for_each_word(kBinaryMath, kForMixedTypes),
      also_in_std("abs isfinite isinf isnan signbit"),
      in_std(for_each_word(text(kUnaryMath, " ", kBinaryMath, " ", kOtherMath), "using ::@; using ::@f;\n")),
      in_std(for_each_word(kUnaryMath, kForIntegers)));
}

// The toolkit has some headers for device code under another name.
std::string from_cuda_std(std::string_view name) {
  return text("#include <cuda/std/", name, ">\n", in_std("using namespace ::cuda::std;\n"));
}

// The real functions in std hide the complex ones, which are therefore declared beside them.
std::string complex_header() {
  constexpr std::string_view kForward =
      "template <class _T, class... _U> __device__ auto @(const complex<_T>& __z, const _U&... __w)\n"
      "    -> decltype(::cuda::std::@(__z, __w...)) { return ::cuda::std::@(__z, __w...); }\n";
  return text("#include <math.h>\n", from_cuda_std("complex"),
              in_std(for_each_word(
                  "abs acos acosh asin asinh atan atanh cos cosh exp log log10 pow sin sinh sqrt tan tanh",
                  kForward)));
}

struct BuiltInHeaders {
  BuiltInHeaders() {
    add_c_header("stdint", stdint_header());
    add_c_header("stddef", text(kStddef, also_in_std("size_t ptrdiff_t")));
    add_c_header("limits", kLimitsMacros);
    add_c_header("math", math_header());
    add_c_header("float", kFloatMacros);
    add_c_header("stdlib", text("#include <stddef.h>\n", also_in_std("abs labs llabs malloc free")));
    add_c_header("string", text("#include <stddef.h>\n", also_in_std("memcpy memset")));
    add_guarded("sys/types.h", kSysTypes);
    add_guarded("algorithm", kAlgorithm);
    implied_count = all.size();

    add_c_header("inttypes", inttypes_header());
    add_c_header("stdio", text("#include <stddef.h>\n", also_in_std("printf")));
    add_c_header("time", also_in_std("clock clock_t"));
    add_c_header("stdbool", "");
    for (const char* name : {"initializer_list", "new"}) add_guarded(name, "");
    add_guarded("malloc.h", "#include <stdlib.h>\n");
    add_guarded("memory.h", "#include <string.h>\n");
    add_guarded("limits", kNumericLimits);
    add_guarded("cuda.h", kDriverHeader);
    for (const char* name : {"assert.h", "cassert"}) all.push_back({name, std::string(kAssert)});
    for (const char* name : {"array", "bit", "tuple", "type_traits", "utility"})
      add_guarded(name, from_cuda_std(name));
    add_guarded("complex", complex_header());
    all.push_back({"gpucore/strided.cuh", gpucore_strided_header});
  }

  void add_guarded(std::string_view name, std::string_view content) {
    all.push_back({std::string(name), text("#pragma once\n", content)});
  }

  void add_c_header(std::string_view stem, std::string_view content) {
    add_guarded(text(stem, ".h"), content);
    add_guarded(text("c", stem), text("#include <", stem, ".h>\n"));
  }

  std::vector<BuiltInHeader> all;
  size_t implied_count = 0;  // Those at the start, which nvcc includes unasked.
};

}  // namespace

const std::vector<BuiltInHeader>& built_in_headers() { return immortal<BuiltInHeaders>().all; }

bool is_built_in_header(std::string_view name) {
  return std::ranges::any_of(built_in_headers(),
                             [&](const BuiltInHeader& header) { return header.name == name; });
}

bool is_cuda_header(std::string_view name) {
  for (const std::string_view stem :
       {"cuda", "cub/", "thrust/", "crt/", "nv/", "cooperative_groups", "curand", "cuComplex", "mma.h",
        "vector_", "device_", "math_constants", "builtin_types"}) {
    if (name.starts_with(stem)) return true;
  }
  return false;
}

std::string_view implied_header_for(std::string_view name) {
  const auto& headers = immortal<BuiltInHeaders>();
  for (size_t index = 0; index < headers.implied_count; ++index) {
    Lexer lexer(headers.all[index].text);
    for (Token token; (token = lexer.next()).kind != Token::Kind::end;) {
      if (token.is(name)) return headers.all[index].name;
    }
  }
  return {};
}

}  // namespace gpucore

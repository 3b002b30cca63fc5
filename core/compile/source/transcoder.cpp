#include "core/compile/source/transcoder.hpp"

#include <array>
#include <cerrno>

#include "core/support/error.hpp"

// Where a conda environment is on the include path, <iconv.h> renames these to those of another library.
extern "C" {
void* iconv_open(const char* to, const char* from);
size_t iconv(void* state, char** input, size_t* input_left, char** output, size_t* output_left);
int iconv_close(void* state);
}

namespace gpucore {
namespace {

void* open_iconv(const char* from, const char* to) {
  void* const state = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(state) == -1) {
    fail(ErrorKind::unavailable, "this source is not plain ASCII, and iconv cannot convert ", from, " to ",
         to, " here; install the C library's gconv modules");
  }
  return state;
}

}  // namespace

Transcoder::Transcoder(const char* from, const char* to) : state_(open_iconv(from, to), iconv_close) {}

Transcoder::Stop Transcoder::convert(std::string_view& bytes, std::string& out) {
  std::array<char, 32768> piece;
  while (!bytes.empty()) {
    char* input = const_cast<char*>(bytes.data());
    size_t input_left = bytes.size();
    char* output = piece.data();
    size_t output_left = piece.size();
    const bool failed = iconv(state_.get(), &input, &input_left, &output, &output_left) == SIZE_MAX;
    const int cause = errno;
    out.append(piece.data(), output);
    bytes = {input, input_left};
    if (failed && cause != E2BIG) return cause == EINVAL ? Stop::within_a_character : Stop::at_invalid_bytes;
  }
  return Stop::at_end;
}

}  // namespace gpucore

#include "core/copy/host_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace gpucore {

void copy_past_cache(void* to, const void* from, size_t size) noexcept {
  auto* out = static_cast<char*>(to);
  const auto* in = static_cast<const char*>(from);
#if defined(__x86_64__)
  constexpr size_t kLine = 64;
  constexpr size_t kPage = 4096;
  constexpr size_t kPagesAtOnce = 4;  // The prefetcher follows each page by itself, so several fetch more.
  const size_t head = std::min(size, (0 - reinterpret_cast<uintptr_t>(out)) % kLine);
  std::memcpy(out, in, head);
  out += head, in += head, size -= head;
  for (; size >= kPagesAtOnce * kPage;
       out += kPagesAtOnce * kPage, in += kPagesAtOnce * kPage, size -= kPagesAtOnce * kPage) {
    for (size_t line = 0; line < kPage; line += kLine) {
      for (size_t at = line; at < kPagesAtOnce * kPage; at += kPage) {
        const auto* source = reinterpret_cast<const __m128i*>(in + at);
        auto* target = reinterpret_cast<__m128i*>(out + at);
        const __m128i parts[] = {_mm_loadu_si128(source), _mm_loadu_si128(source + 1),
                                 _mm_loadu_si128(source + 2), _mm_loadu_si128(source + 3)};
        _mm_stream_si128(target, parts[0]);
        _mm_stream_si128(target + 1, parts[1]);
        _mm_stream_si128(target + 2, parts[2]);
        _mm_stream_si128(target + 3, parts[3]);
      }
    }
  }
  _mm_sfence();
#endif
  std::memcpy(out, in, size);
}

}  // namespace gpucore

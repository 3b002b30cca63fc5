// The pieces of the stored formats: little-endian fields, a digest, and a seal.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/arithmetic.hpp"

namespace gpucore {

static_assert(std::endian::native == std::endian::little,
              "CUDA's hosts are little-endian, as are its images");

// 128-bit FNV-1a. It names entries and detects accidents; nothing relies on it against an adversary.
struct Digest {
  explicit Digest(std::string_view content);

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::string hex() const;

  std::array<char, 16> bytes{};
};

class ByteWriter {
 public:
  template <class Integer>
  void number(Integer value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  // With its length, so that no two sequences of fields give the same bytes.
  void string(std::string_view value) {
    number<uint64_t>(value.size());
    bytes_ += value;
  }

  template <class Range>
  void strings(const Range& values) {
    number<uint64_t>(values.size());
    for (const auto& value : values) string(value);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Reads untrusted bytes. A read past their end is a compile error, whose message goes on from a subject:
// "is truncated: ...".
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes_at(uint64_t offset, uint64_t size) const {
    if (!fits_within(offset, size, bytes_.size())) fail_as_truncated(offset, size);
    return {bytes_.data() + offset, size};
  }

  template <class Plain>
  Plain at(uint64_t offset) const {
    Plain value;
    std::memcpy(&value, bytes_at(offset, sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view bytes(uint64_t size) {
    const auto taken = bytes_at(position_, size);
    position_ += size;
    return taken;
  }

  template <class Integer>
  Integer number() {
    return ByteReader(bytes(sizeof(Integer))).at<Integer>(0);
  }

  std::string_view string() { return bytes(number<uint64_t>()); }
  std::vector<std::string> strings();
  bool done() const { return position_ == bytes_.size(); }

 private:
  [[noreturn]] void fail_as_truncated(uint64_t offset, uint64_t size) const;

  std::string_view bytes_;
  uint64_t position_ = 0;
};

[[noreturn]] void fail_as_damaged(std::string_view detail);

// A stored file is: 8 bytes of magic, a 32-bit version, a 64-bit length, the payload, and a checksum of
// all that.
struct SealedFormat {
  std::string_view magic;
  uint32_t version;
  bool is_summed_by_bytes = false;  // The checksum is the plain digest, which is some twenty times slower.

  std::string seal(std::string_view payload) const;

  // The payload. Fails as ByteReader does on anything that `seal` did not make.
  std::string_view open(std::string_view sealed) const;
};

}  // namespace gpucore

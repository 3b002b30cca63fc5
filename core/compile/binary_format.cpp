#include "core/compile/binary_format.hpp"

#include "core/support/error.hpp"

namespace gpucore {
namespace {

// Each step is one-to-one in its word and in its lane, so a change to any one word always reaches the digest.
Digest checksum_by_words(std::string_view content) {
  std::array<uint64_t, 8> lanes{};
  for (; content.size() >= sizeof lanes; content.remove_prefix(sizeof lanes)) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      uint64_t word = 0;
      std::memcpy(&word, content.data() + lane * sizeof word, sizeof word);
      lanes[lane] = std::rotl((lanes[lane] + word) * 0x9E3779B97F4A7C15, 29);
    }
  }
  return Digest(std::string(reinterpret_cast<const char*>(lanes.data()), sizeof lanes).append(content));
}

Digest checksum_in(const SealedFormat& format, std::string_view content) {
  return format.is_summed_by_bytes ? Digest(content) : checksum_by_words(content);
}

}  // namespace

Digest::Digest(std::string_view content) {
  constexpr __uint128_t kPrime = (__uint128_t{1} << 88) | 0x13b;
  __uint128_t state = (__uint128_t{0x6c62272e07bb0142} << 64) | 0x62b821756295c58d;
  for (const char byte : content) state = (state ^ static_cast<uint8_t>(byte)) * kPrime;
  std::memcpy(bytes.data(), &state, bytes.size());
}

std::string Digest::hex() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    digits += kDigits[static_cast<uint8_t>(*byte) / 16];
    digits += kDigits[static_cast<uint8_t>(*byte) % 16];
  }
  return digits;
}

std::vector<std::string> ByteReader::strings() {
  std::vector<std::string> values;
  for (auto left = number<uint64_t>(); left > 0; --left) values.emplace_back(string());
  return values;
}

void ByteReader::fail_as_truncated(uint64_t offset, uint64_t size) const {
  fail(ErrorKind::compile, "is truncated: it needs ", size, " bytes at offset ", offset, ", and has only ",
       bytes_.size());
}

void fail_as_damaged(std::string_view detail) { fail(ErrorKind::compile, "is damaged: ", detail); }

std::string SealedFormat::seal(std::string_view payload) const {
  ByteWriter fields;
  fields.number(version);
  fields.string(payload);
  std::string sealed = fields.take().insert(0, magic);
  sealed += checksum_in(*this, sealed).view();
  return sealed;
}

std::string_view SealedFormat::open(std::string_view sealed) const {
  ByteReader reader(sealed);
  if (reader.bytes(magic.size()) != magic) fail_as_damaged("it does not begin as it should");
  if (const auto found = reader.number<uint32_t>(); found != version) {
    fail(ErrorKind::compile, "has format version ", found, ", and this gpucore reads version ", version);
  }
  const auto payload = reader.string();
  const auto digest = reader.bytes(sizeof(Digest));
  if (digest != checksum_in(*this, sealed.substr(0, digest.data() - sealed.data())).view()) {
    fail_as_damaged("its checksum is wrong");
  }
  // A file that was embedded as a C string has gained a NUL.
  while (!reader.done()) {
    if (reader.number<uint8_t>() != 0) fail_as_damaged("other data follows its end");
  }
  return payload;
}

}  // namespace gpucore

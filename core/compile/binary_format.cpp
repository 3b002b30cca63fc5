#include "core/compile/binary_format.hpp"

#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {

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

std::string_view ByteReader::bytes_at(uint64_t offset, uint64_t size) const {
  if (!fits_within(offset, size, bytes_.size())) {
    fail(ErrorKind::compile, "is truncated: it needs ", size, " bytes at offset ", offset, ", and has only ",
         bytes_.size());
  }
  return bytes_.substr(offset, size);
}

void fail_as_damaged(std::string_view detail) { fail(ErrorKind::compile, "is damaged: ", detail); }

std::string Envelope::seal(std::string_view payload) const {
  ByteWriter fields;
  fields.number(version);
  fields.string(payload);
  std::string sealed = fields.take().insert(0, magic);
  sealed += Digest(sealed).view();
  return sealed;
}

std::string_view Envelope::open(std::string_view sealed) const {
  ByteReader reader(sealed);
  if (reader.bytes(magic.size()) != magic) fail_as_damaged("it does not begin as it should");
  if (const auto found = reader.number<uint32_t>(); found != version) {
    fail(ErrorKind::compile, "has format version ", found, ", and this gpucore reads version ", version);
  }
  const auto payload = reader.string();
  const auto digest = reader.bytes(sizeof(Digest));
  if (digest != Digest(sealed.substr(0, digest.data() - sealed.data())).view()) {
    fail_as_damaged("its checksum is wrong");
  }
  // A file that was embedded as a C string has gained a NUL.
  while (!reader.done()) {
    if (reader.number<uint8_t>() != 0) fail_as_damaged("other data follows its end");
  }
  return payload;
}

}  // namespace gpucore

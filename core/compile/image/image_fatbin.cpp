#include <algorithm>

#include "core/compile/architecture.hpp"
#include "core/compile/binary_format.hpp"
#include "core/compile/image/image.hpp"
#include "core/driver/decompression.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

constexpr uint64_t kMostUnpackedPtxBytes = 512 * kMiB;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t size;
  uint64_t entries_size;
};

struct FatbinEntryHeader {
  static constexpr uint16_t kPtx = 1;
  static constexpr uint16_t kCubin = 2;
  static constexpr uint64_t kPackedByLz4 = 0x2000;
  static constexpr uint64_t kPackedByZstd = 0x8000;
  static constexpr uint64_t kUnpackedSizeOffset = 56;
  static constexpr uint64_t kArchitectureSpecific = 0x100000;
  static constexpr uint64_t kFamilySpecific = 0x200000;

  uint16_t kind;
  uint16_t version;
  uint32_t size;
  uint64_t payload_size;
  uint32_t compressed_size;  // 0 where the payload is not compressed.
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;

  std::string architecture_name() const {
    return text(kind == kPtx ? "compute_" : "sm_", architecture,
                (flags & kArchitectureSpecific) != 0 ? "a"
                : (flags & kFamilySpecific) != 0     ? "f"
                                                     : "");
  }
};

// Offsets are left out: they vary with the architecture where a parameter is aligned to more than 16 bytes.
bool have_same_contents(const Program& one, const Program& other) {
  return std::ranges::equal(one.kernels, other.kernels, is_same_kernel) && one.variables == other.variables;
}

// The driver chooses among a fatbin's entries, so a kernel is certain to do only what it does in all of them.
void merge_grid_syncs(Program& contents, const Program& entry) {
  for (size_t index = 0; index < contents.kernels.size(); ++index) {
    GridSync& merged = contents.kernels[index].grid_sync;
    if (merged != entry.kernels[index].grid_sync) merged = GridSync::possible;
  }
}

struct FatbinEntry {
  FatbinEntryHeader header;
  std::string_view header_bytes;
  std::string_view payload;

  bool is_ptx() const { return header.kind == FatbinEntryHeader::kPtx; }
};

// Those that hold a cubin or PTX.
std::vector<FatbinEntry> code_in_fatbin(std::string_view fatbin) {
  const auto header = ByteReader(fatbin).at<FatbinHeader>(0);
  if (!fatbin.starts_with(kFatbinMagic) || header.size < sizeof header)
    fail_as_damaged("its fatbin header is wrong");
  const ByteReader entries(ByteReader(fatbin).bytes_at(header.size, header.entries_size));
  std::vector<FatbinEntry> code;
  for (uint64_t offset = 0; offset < header.entries_size;) {
    const auto entry = entries.at<FatbinEntryHeader>(offset);
    if (entry.size < sizeof entry || entry.compressed_size > entry.payload_size ||
        (entry.name_size != 0 && uint64_t{entry.name_offset} + entry.name_size > entry.size)) {
      fail_as_damaged("the header of one of its entries is wrong");
    }
    const auto payload = entries.bytes_at(offset + entry.size, entry.payload_size);
    if (entry.kind == FatbinEntryHeader::kPtx || entry.kind == FatbinEntryHeader::kCubin)
      code.push_back({entry, entries.bytes_at(offset, entry.size), payload});
    offset += entry.size + entry.payload_size;
  }
  if (code.empty()) fail(ErrorKind::compile, "is a fatbin that holds neither a cubin nor PTX");
  return code;
}

std::string unpacked_payload(const FatbinEntry& entry) {
  if (entry.header.compressed_size == 0) return std::string(entry.payload);
  const auto size = ByteReader(entry.header_bytes).at<uint64_t>(FatbinEntryHeader::kUnpackedSizeOffset);
  if (size > kMostUnpackedPtxBytes)
    fail(ErrorKind::compile, "has PTX that is past the limit of ", ByteCount{kMostUnpackedPtxBytes});
  const std::string_view packed = entry.payload.substr(0, entry.header.compressed_size);
  std::optional<std::string> bytes;
  if ((entry.header.flags & FatbinEntryHeader::kPackedByZstd) != 0) bytes = unpack_zstd(packed, size);
  if ((entry.header.flags & FatbinEntryHeader::kPackedByLz4) != 0) bytes = unpack_lz4(packed, size);
  if (!bytes) fail_as_damaged("its PTX cannot be unpacked");
  return std::move(*bytes);
}

}  // namespace

Program inspect_fatbin(std::string_view fatbin) {
  Program contents;
  bool all_agree = true;
  std::vector<std::string> architectures;
  for (const FatbinEntry& entry : code_in_fatbin(fatbin)) {
    architectures.push_back(entry.header.architecture_name());
    if (entry.header.compressed_size != 0) continue;
    Program found =
        tidied_program(entry.is_ptx() ? inspect_ptx(entry.payload.substr(0, entry.payload.find('\0')))
                                      : inspect_cubin(entry.payload));
    if (contents.knowledge == Program::Knowledge::nothing) {
      contents = std::move(found);
    } else {
      all_agree = all_agree && have_same_contents(contents, found);
      if (all_agree) merge_grid_syncs(contents, found);
    }
  }
  if (!all_agree) contents = {};
  contents.format = ImageFormat::fatbin;
  contents.architecture = join(architectures);
  return contents;
}

std::string ptx_in_fatbin(std::string_view fatbin, const CodeTarget& target) {
  const auto code = code_in_fatbin(fatbin);
  const auto best = std::ranges::max_element(code, {}, [&](const FatbinEntry& entry) {
    return fitness_of(entry.header.architecture_name(), target);
  });
  if (!best->is_ptx()) return "";
  std::string ptx = unpacked_payload(*best);
  ptx.resize(std::min(ptx.find('\0'), ptx.size()));
  return ptx;
}

}  // namespace gpucore

// The file that ships: one source's code for any number of architectures. docs/architecture/formats.md has
// the layout.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/compile/binary_format.hpp"
#include "core/compile/program.hpp"

namespace gpucore {

// The line ends in the magic show a transfer in text mode.
inline constexpr SealedFormat kSavedModule{.magic = "\x89GPUM\r\n\x1A", .version = 2};

// Make one with std::make_shared. Each program is read only when it is chosen.
class SavedModule : public std::enable_shared_from_this<SavedModule> {
 public:
  struct Contents {
    std::vector<Program> programs;
    std::vector<std::string> headers;
    std::vector<Program> built_ins;  // The library's own kernels, for the same architectures.
    std::string built_in_version;
  };

  static std::string bytes_of(const Contents& contents);

  // Fails as ByteReader does.
  explicit SavedModule(std::string_view bytes);
  SavedModule(const SavedModule&) = delete;

  const std::string& bytes() const { return bytes_; }
  const std::vector<std::string>& headers() const { return headers_; }
  std::string_view built_in_version() const { return built_in_version_; }  // Empty if it carries none.
  std::string architectures() const;                                       // "sm_90, compute_80".

  // An autotuned kernel's rules and variants, which the tuner reads. Empty if it has none.
  std::string_view winners() const { return winners_; }
  // Those of a module that has none yet.
  std::string bytes_with_winners(std::string_view winners) const;

  // That of the code which suits a device best. It is the first if none does, or if there is no device.
  std::string_view architecture_for(const CodeTarget* target) const;
  Program program_for(const CodeTarget* target) const;
  Program built_ins_for(const CodeTarget& target) const;

 private:
  struct Code {
    std::string_view architecture;
    std::string_view fields;
  };

  static std::vector<Code> read_codes(ByteReader& reader);
  static const Code& best_of(std::span<const Code> codes, const CodeTarget* target);
  static Program program_of(const Code& code);

  const std::string bytes_;
  std::vector<Code> codes_;
  std::vector<std::string> headers_;
  std::vector<Code> built_ins_;
  std::string_view built_in_version_;
  std::string_view winners_;
};

// Reads a whole file, of this version or of version 1.
Program read_saved_module(std::string_view bytes, const CodeTarget* target);

}  // namespace gpucore

#include "core/compile/image/saved_module.hpp"

#include <algorithm>

#include "core/compile/architecture.hpp"
#include "core/compile/image/program_fields.hpp"
#include "core/support/text.hpp"

namespace gpucore {
namespace {

constexpr SealedFormat kSavedModuleVersion1{
    .magic = kSavedModule.magic, .version = 1, .is_summed_by_bytes = true};

void write_codes(ByteWriter& writer, const std::vector<Program>& programs) {
  writer.number<uint64_t>(programs.size());
  for (const Program& program : programs) {
    ByteWriter fields;
    write_program_fields(fields, program);
    writer.string(program.architecture);
    writer.string(fields.take());
  }
}

}  // namespace

std::string SavedModule::bytes_of(const Contents& contents) {
  ByteWriter payload;
  write_codes(payload, contents.programs);
  payload.strings(contents.headers);
  payload.string(contents.built_in_version);
  write_codes(payload, contents.built_ins);
  return kSavedModule.seal(payload.take());
}

std::string SavedModule::bytes_with_winners(std::string_view winners) const {
  ByteWriter last_field;
  last_field.string(winners);
  return kSavedModule.seal(text(kSavedModule.open(bytes_), last_field.take()));
}

SavedModule::SavedModule(std::string_view bytes) : bytes_(bytes) {
  ByteReader reader(kSavedModule.open(bytes_));
  codes_ = read_codes(reader);
  headers_ = reader.strings();
  built_in_version_ = reader.string();
  built_ins_ = read_codes(reader);
  if (!reader.done()) winners_ = reader.string();
  if (codes_.empty() || built_ins_.empty() != built_in_version_.empty()) fail_as_damaged("it lacks its code");
  if (!reader.done()) fail_as_damaged("other data follows its last field");
}

std::vector<SavedModule::Code> SavedModule::read_codes(ByteReader& reader) {
  std::vector<Code> codes;
  for (auto left = reader.number<uint64_t>(); left > 0; --left)
    codes.push_back({reader.string(), reader.string()});
  return codes;
}

std::string SavedModule::architectures() const {
  std::vector<std::string_view> names;
  for (const Code& code : codes_) names.push_back(code.architecture);
  return join(names);
}

const SavedModule::Code& SavedModule::best_of(std::span<const Code> codes, const CodeTarget* target) {
  return *std::ranges::max_element(codes, {}, [&](const Code& code) {
    return target == nullptr ? 0 : fitness_of(code.architecture, *target);
  });
}

Program SavedModule::program_of(const Code& code) {
  ByteReader reader(code.fields);
  Program program = read_program_fields(reader);
  if (program.architecture != code.architecture)
    fail_as_damaged("its code is listed under another architecture");
  return program;
}

std::string_view SavedModule::architecture_for(const CodeTarget* target) const {
  return best_of(codes_, target).architecture;
}

Program SavedModule::program_for(const CodeTarget* target) const {
  Program program = program_of(best_of(codes_, target));
  program.saved = shared_from_this();
  return program;
}

Program SavedModule::built_ins_for(const CodeTarget& target) const {
  return program_of(best_of(built_ins_, &target));
}

Program read_saved_module(std::string_view bytes, const CodeTarget* target) {
  if (ByteReader(bytes).at<uint32_t>(kSavedModule.magic.size()) != kSavedModuleVersion1.version)
    return std::make_shared<SavedModule>(bytes)->program_for(target);
  ByteReader payload(kSavedModuleVersion1.open(bytes));
  return read_version_1_fields(payload);
}

}  // namespace gpucore

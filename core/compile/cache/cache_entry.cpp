#include "core/compile/cache/cache_entry.hpp"

#include "core/compile/image/program_fields.hpp"

namespace gpucore {

uint64_t CacheEntry::size_in_memory() const {
  uint64_t size = sizeof(CacheEntry) + sizeof(Program) + key.size() + extended_key.size() +
                  program->image.size() + program->ptx.size() + program->log.size();
  for (const auto& kernel : program->kernels) {
    size += sizeof kernel + kernel.name.size() + kernel.symbol.size() +
            kernel.parameters.size() * sizeof(Parameter);
  }
  for (const auto& [path, state] : conditions.paths)
    size += sizeof(*conditions.paths.begin()) + path.size() + state.size();
  return size;
}

std::string CacheEntry::to_bytes() const {
  ByteWriter writer;
  writer.string(key);
  writer.string(program->ptx);
  writer.number<uint64_t>(computed_includes.size());
  for (const auto& [file, include] : computed_includes) {
    writer.number(file);
    writer.number(include.unit);
    writer.string(include.spelling);
  }
  writer.string(extended_key);
  conditions.write(writer);
  writer.strings(program->files);
  write_program_fields(writer, *program);
  return kCacheEntryFormat.seal(writer.take());
}

CacheEntry CacheEntry::from_bytes(std::string_view bytes) {
  ByteReader reader(kCacheEntryFormat.open(bytes));
  CacheEntry entry;
  entry.key = reader.string();
  const std::string_view ptx = reader.string();
  for (auto left = reader.number<uint64_t>(); left > 0; --left) {
    auto& [file, include] = entry.computed_includes.emplace_back();
    file = reader.number<uint32_t>();
    include.unit = reader.number<uint32_t>();
    include.spelling = reader.string();
  }
  entry.extended_key = reader.string();
  entry.conditions = HostConditions::read(reader);
  std::vector<std::string> files = reader.strings();
  Program program = read_program_fields(reader);
  program.ptx = ptx;
  program.files = std::move(files);
  entry.program = std::make_shared<const Program>(std::move(program));
  return entry;
}

}  // namespace gpucore

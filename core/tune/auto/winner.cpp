#include "core/tune/auto/winner.hpp"

namespace gpucore::tune {
namespace {

bool read_flag(ByteReader& reader) { return reader.number<uint8_t>() != 0; }

VariableContent read_variable(ByteReader& reader) {
  VariableContent variable{std::string(reader.string()),
                           {reader.number<ElementKind>(), 0, reader.number<uint32_t>()}};
  check_element_type(variable.type);
  const auto bytes = std::as_bytes(std::span<const char>(reader.string()));
  if (bytes.size() % variable.type.size != 0) fail_as_damaged("a variable ends within an element");
  variable.bytes.assign(bytes.begin(), bytes.end());
  return variable;
}

}  // namespace

// The last index is that of the SM count, of which a call has only one.
void write_point(ByteWriter& writer, const Point& point) {
  for (size_t axis = 0; axis + 1 < point.size(); ++axis) writer.number(point[axis]);
}

Point read_point(ByteReader& reader, const Job& job) {
  Point point;
  for (const Tunable& parameter : job.parameters) {
    if (point.emplace_back(reader.number<uint32_t>()) >= parameter.values.size())
      fail_as_damaged("a winner is none of its candidates");
  }
  point.push_back(0);
  return point;
}

void write_winner(ByteWriter& writer, const Winner& winner) {
  write_point(writer, winner.point);
  writer.number(winner.milliseconds);
  writer.number(winner.trial_count);
  writer.number(winner.is_checked);
  writer.string(winner.warning);
  writer.number<uint64_t>(winner.key.size());
  for (const double word : winner.key) writer.number(word);
  writer.string(winner.key_description);
}

Winner read_winner(ByteReader& reader, const Job& job, Winner::Origin origin) {
  Winner winner{.point = read_point(reader, job),
                .milliseconds = reader.number<double>(),
                .trial_count = reader.number<uint64_t>(),
                .is_checked = read_flag(reader),
                .warning = std::string(reader.string()),
                .origin = origin};
  for (auto left = reader.number<uint64_t>(); left > 0; --left) winner.key.push_back(reader.number<double>());
  winner.key_description = reader.string();
  return winner;
}

void write_rules(ByteWriter& writer, const Job& job, const std::vector<KeyPart>& key) {
  writer.string(job.kernel);
  writer.number<uint64_t>(job.parameters.size());
  for (const Tunable& parameter : job.parameters) {
    writer.string(parameter.name);
    writer.strings(parameter.values);
    writer.number(parameter.is_macro);
    writer.strings(parameter.texts);
  }
  writer.strings(job.constraints);
  const LaunchRules& launch = job.launch;
  for (const auto* rule : {&launch.grid, &launch.block, &launch.cluster, &launch.shared_bytes})
    writer.string(*rule);
  writer.number(launch.cooperative);
  writer.number<uint64_t>(job.variables.size());
  for (const auto& [name, type, bytes] : job.variables) {
    writer.string(name);
    writer.number(type.kind);
    writer.number(type.size);
    writer.string({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  writer.number<uint64_t>(key.size());
  for (const KeyPart& part : key) {
    writer.string(part.rule);
    writer.number(part.is_in_buckets);
  }
}

void read_rules(ByteReader& reader, Job& job, std::vector<KeyPart>& key) {
  job.kernel = reader.string();
  for (auto left = reader.number<uint64_t>(); left > 0; --left) {
    job.parameters.push_back({std::string(reader.string()), reader.strings(), read_flag(reader)});
    for (const std::string& value : reader.strings()) job.parameters.back().texts.insert(value);
  }
  job.constraints = reader.strings();
  LaunchRules& launch = job.launch;
  for (auto* rule : {&launch.grid, &launch.block, &launch.cluster, &launch.shared_bytes})
    *rule = reader.string();
  launch.cooperative = read_flag(reader);
  for (auto left = reader.number<uint64_t>(); left > 0; --left)
    job.variables.push_back(read_variable(reader));
  for (auto left = reader.number<uint64_t>(); left > 0; --left)
    key.push_back({std::string(reader.string()), read_flag(reader)});
}

}  // namespace gpucore::tune

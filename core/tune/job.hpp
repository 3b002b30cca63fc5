// What is to be tuned, as plain data that a results file can hold.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/compile/request.hpp"

namespace gpucore::tune {

struct Tunable {
  std::string name;
  std::vector<std::string> values;  // As source text.
  bool is_macro = false;

  bool operator==(const Tunable&) const = default;
};

// Expressions. The last two may be empty.
struct LaunchRules {
  std::string grid;
  std::string block;
  std::string cluster;
  std::string shared_bytes;
  bool cooperative = false;

  bool operator==(const LaunchRules&) const = default;
};

struct Job {
  CompileRequest code;
  std::string kernel;
  std::vector<Tunable> parameters;
  std::vector<uint32_t> sm_counts;  // As granted, ascending and distinct.
  std::vector<std::string> constraints;
  LaunchRules launch;
};

// One candidate: the index of its value for each parameter, and last that of its SM count.
using Point = std::vector<uint32_t>;

}  // namespace gpucore::tune

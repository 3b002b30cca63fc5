// Has the compiler itself describe kernels' parameters.
//
// Text appended to the source turns each kernel's type into integer template arguments of a kernel that is
// declared and never defined. NVRTC reports that kernel's mangled name, in which the integers can be read,
// and emits nothing for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/compile/reflect/outline.hpp"
#include "core/compile/reflect/signature.hpp"

namespace gpucore {

class SignatureProbe {
 public:
  // What the log calls the appended text.
  static constexpr std::string_view kFileName = "<gpucore signatures>";

  // Each question returns its number. A wrong guess is no compile error, and merely gets no answer.
  size_t ask_about(const KernelGuess& guess);
  size_t ask_about_pointer(std::string_view expression);

  // To be appended to the source. Empty while there are no questions.
  std::string source() const;

  // For each question, the name expression whose lowered name is the answer.
  const std::vector<std::string>& name_expressions() const { return name_expressions_; }

  // The parameters, without their offsets.
  static std::optional<std::vector<Parameter>> read_answer(std::string_view lowered_name);

 private:
  std::string questions_;
  std::vector<std::string> name_expressions_;
};

}  // namespace gpucore

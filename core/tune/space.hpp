// A job's candidates: which there are, and how each is compiled and launched.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tune/expression.hpp"
#include "core/tune/job.hpp"
#include "core/tune/random.hpp"

namespace gpucore::tune {

inline constexpr std::string_view kSmCountName = "sms";

struct LaunchShape {
  std::array<uint64_t, 3> grid{1, 1, 1};
  std::array<uint64_t, 3> block{1, 1, 1};
  std::array<uint64_t, 3> cluster{};  // Zeros for none.
  uint64_t shared_bytes = 0;
  bool cooperative = false;
};

// What a candidate needs from the compiler. Candidates that differ only at launch share one.
struct Variant {
  CompileRequest request;
  std::string kernel;
};

class Space {
 public:
  // Refuses a job whose names, values or expressions are wrong.
  explicit Space(Job job);

  const Job& job() const noexcept { return job_; }

  // The parameters, and then the SM count.
  size_t axis_count() const noexcept { return values_.size(); }
  const std::vector<Value>& values(size_t axis) const { return values_[axis]; }

  // Before the constraints. A real, as it may be beyond any integer.
  double combinations() const;

  bool allows(const Point& point) const;

  // Every allowed point, with the last axis changing fastest. Nothing, if that would take more than a moment.
  std::optional<std::vector<Point>> list() const;

  // Up to `count` distinct allowed points, each as likely as any other. Fewer, if they are hard to find.
  std::vector<Point> sample(size_t count, Random& random) const;

  uint32_t sm_count(const Point& point) const { return job_.sm_counts[point.back()]; }
  LaunchShape launch_shape(const Point& point) const;

  // The first point that is compiled just as this one is.
  Point variant_key(Point point) const;
  Variant variant(const Point& point) const;

  // "TILE=16, block=128, sms=48".
  std::string describe(const Point& point) const;

 private:
  std::vector<const Value*> bind(const Point& point) const;
  bool meets_constraints(size_t axis, const Point& point, const std::vector<const Value*>& bound) const;

  Job job_;
  std::vector<std::string> names_;
  std::vector<std::vector<Value>> values_;
  std::vector<bool> is_compiled_;
  std::vector<std::vector<Expressions>> constraints_;  // By the last axis that each needs.
  Expressions grid_;
  Expressions block_;
  Expressions cluster_;
  Expressions shared_bytes_;
};

}  // namespace gpucore::tune

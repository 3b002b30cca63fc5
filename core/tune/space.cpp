#include "core/tune/space.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/support/error.hpp"

namespace gpucore::tune {
namespace {

// Each keeps the answer to a fraction of a second.
constexpr uint64_t kMostListingSteps = 2'000'000;
constexpr size_t kMostListedPoints = 500'000;
constexpr uint64_t kMostSamplingMisses = 500'000;

void check_tunable(const Tunable& parameter, const std::vector<std::string>& earlier_names) {
  const std::string& name = parameter.name;
  if (name == kSmCountName) refuse("'", name, "' is the SM count; give the parameter another name");
  if (!is_free_name(name))
    refuse("'", name, "' cannot name a parameter; use an identifier that is no keyword");
  if (std::find(earlier_names.begin(), earlier_names.end(), name) != earlier_names.end()) {
    refuse("the parameter ", name, " is given twice");
  }
  if (parameter.values.empty()) refuse("the parameter ", name, " has no values");
  std::set<std::string_view> seen;
  for (const std::string& value : parameter.values) {
    if (!seen.insert(value).second) refuse("the parameter ", name, " has the value ", value, " twice");
  }
}

// Rewrites each word in the template arguments of `kernel`.
template <class Rewrite>
std::string rewrite_template_arguments(std::string_view kernel, Rewrite&& rewrite) {
  std::string result(kernel.substr(0, kernel.find('<')));
  for (kernel.remove_prefix(result.size()); !kernel.empty();) {
    const std::string_view piece = kernel.substr(0, std::max<size_t>(word_length(kernel), 1));
    result += rewrite(piece);
    kernel.remove_prefix(piece.size());
  }
  return result;
}

}  // namespace

Space::Space(Job job) : job_(std::move(job)) {
  if (job_.kernel.empty()) refuse("the job names no kernel");
  for (const Tunable& parameter : job_.parameters) {
    check_tunable(parameter, names_);
    names_.push_back(parameter.name);
    auto& values = values_.emplace_back();
    for (const std::string& source : parameter.values) values.push_back(value_of(source));
    bool is_compiled = parameter.is_macro;
    rewrite_template_arguments(job_.kernel, [&](std::string_view word) {
      is_compiled |= word == parameter.name;
      return word;
    });
    is_compiled_.push_back(is_compiled);
  }
  if (job_.sm_counts.empty()) refuse("the job has no SM count");
  names_.emplace_back(kSmCountName);
  auto& sm_counts = values_.emplace_back();
  for (const uint32_t count : job_.sm_counts) sm_counts.emplace_back(int64_t{count});
  is_compiled_.push_back(false);

  constraints_.resize(axis_count());
  for (const std::string& source : job_.constraints) {
    Expressions constraint("the constraint", source, names_, 1);
    const size_t axis = std::max<size_t>(constraint.names_needed(), 1) - 1;
    constraints_[axis].push_back(std::move(constraint));
  }
  const LaunchRules& rules = job_.launch;
  if (rules.grid.empty() || rules.block.empty()) refuse("a kernel needs a rule for its grid and its block");
  grid_ = Expressions("the grid", rules.grid, names_, 3);
  block_ = Expressions("the block", rules.block, names_, 3);
  if (!rules.cluster.empty()) cluster_ = Expressions("the cluster", rules.cluster, names_, 3);
  if (!rules.shared_bytes.empty()) shared_bytes_ = Expressions("shared_bytes", rules.shared_bytes, names_, 1);
}

double Space::combinations() const {
  double product = 1;
  for (const auto& values : values_) product *= static_cast<double>(values.size());
  return product;
}

bool Space::allows(const Point& point) const {
  const auto bound = bind(point);
  for (size_t axis = 0; axis < axis_count(); ++axis) {
    if (!meets_constraints(axis, point, bound)) return false;
  }
  return true;
}

// Depth first. A constraint is tested as soon as its names have values, which cuts off whole branches.
std::optional<std::vector<Point>> Space::list() const {
  std::vector<Point> points;
  Point point(axis_count());
  auto bound = bind(point);
  size_t axis = 0;
  for (uint64_t step = 0; step < kMostListingSteps && points.size() <= kMostListedPoints; ++step) {
    bound[axis] = &values_[axis][point[axis]];
    if (meets_constraints(axis, point, bound)) {
      if (axis + 1 < axis_count()) {
        point[++axis] = 0;
        continue;
      }
      points.push_back(point);
    }
    while (++point[axis] == values_[axis].size()) {
      point[axis] = 0;
      if (axis-- == 0) return points;
    }
  }
  return std::nullopt;
}

std::vector<Point> Space::sample(size_t count, Random& random) const {
  std::vector<Point> points;
  std::set<Point> seen;
  Point point(axis_count());
  for (uint64_t misses = 0; points.size() < count && misses < kMostSamplingMisses;) {
    for (size_t axis = 0; axis < axis_count(); ++axis) {
      point[axis] = static_cast<uint32_t>(random.below(values_[axis].size()));
    }
    if (allows(point) && seen.insert(point).second) {
      points.push_back(point);
    } else {
      ++misses;
    }
  }
  return points;
}

LaunchShape Space::launch_shape(const Point& point) const {
  const auto bound = bind(point);
  const auto dimensions = [&](const Expressions& rule, std::string_view role) {
    std::array<uint64_t, 3> lengths{1, 1, 1};
    for (size_t i = 0; i < rule.size(); ++i) {
      lengths[i] = rule.count(i, bound);
      // A launch of nothing is legal, and would win.
      if (lengths[i] == 0) refuse("the ", role, " is empty: its ", "xyz"[i], " is 0");
    }
    return lengths;
  };
  LaunchShape shape{dimensions(grid_, "grid"), dimensions(block_, "block")};
  if (cluster_.size() > 0) shape.cluster = dimensions(cluster_, "cluster");
  if (shared_bytes_.size() > 0) shape.shared_bytes = shared_bytes_.count(0, bound);
  shape.cooperative = job_.launch.cooperative;
  return shape;
}

Point Space::variant_key(Point point) const {
  for (size_t axis = 0; axis < axis_count(); ++axis) {
    if (!is_compiled_[axis]) point[axis] = 0;
  }
  return point;
}

Variant Space::variant(const Point& point) const {
  const auto& parameters = job_.parameters;
  Variant variant{job_.code, rewrite_template_arguments(job_.kernel, [&](std::string_view word) {
                    for (size_t axis = 0; axis < parameters.size(); ++axis) {
                      if (word == names_[axis]) return std::string_view(parameters[axis].values[point[axis]]);
                    }
                    return word;
                  })};
  for (size_t axis = 0; axis < parameters.size(); ++axis) {
    if (parameters[axis].is_macro) {
      variant.request.macros.push_back(text(names_[axis], '=', parameters[axis].values[point[axis]]));
    }
  }
  if (variant.kernel.find('<') != std::string::npos) variant.request.kernels.push_back(variant.kernel);
  return variant;
}

std::string Space::describe(const Point& point) const {
  std::string description;
  for (size_t axis = 0; axis < job_.parameters.size(); ++axis) {
    description += text(names_[axis], '=', job_.parameters[axis].values[point[axis]], ", ");
  }
  return text(description, kSmCountName, '=', sm_count(point));
}

std::vector<const Value*> Space::bind(const Point& point) const {
  std::vector<const Value*> bound(axis_count());
  for (size_t axis = 0; axis < axis_count(); ++axis) bound[axis] = &values_[axis][point[axis]];
  return bound;
}

bool Space::meets_constraints(size_t axis, const Point& point, const std::vector<const Value*>& bound) const {
  try {
    return std::all_of(constraints_[axis].begin(), constraints_[axis].end(),
                       [&](const Expressions& constraint) { return constraint.truth(0, bound); });
  } catch (const Error& error) {
    refuse(error.what(), ", for ", describe(point));
  }
}

}  // namespace gpucore::tune

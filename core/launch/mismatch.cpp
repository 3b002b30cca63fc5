// The two types are trees over the same bytes, which need not branch alike: a struct of two float2 matches
// four floats. So the walk holds one part of each, and always opens the coarser, until two numbers meet. It
// skips what repeats, in arrays and in pairs of types that have met before, so an array's length costs
// nothing.
#include "core/launch/mismatch.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/launch/caller_structs.hpp"
#include "core/support/checks.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

using Shape = DataType::Form;
using Finding = std::optional<Mismatch>;

struct PlacedType {
  const DataType& type;
  uint64_t at;

  uint64_t end() const { return at + type.size; }
  bool is(Shape shape) const { return type.form == shape; }

  // The size of its largest possible part, doubled to settle ties so that structs of one size come to meet.
  uint64_t coarseness() const {
    if (is(Shape::array)) return 2 * type.element->size + 1;
    if (!is(Shape::structure)) return 0;
    return 2 * type.size + (type.fields.size() == 1 ? 1 : 0);
  }
};

bool is_bytes(const DataType& type) {
  if (type.form == Shape::opaque) return !is_big_endian(type);
  return type.form == Shape::array && type.length > 1 && type.element->size == 1 &&
         type.element->number.is_integer();
}

// A complex number is two reals.
ElementType scalar_of(const DataType& type) {
  const ElementType number = type.number;
  return number.kind == ElementKind::complex ? ElementType{ElementKind::floating, 0, number.size / 2}
                                             : number;
}

bool is_real(ElementType type) { return type.is_wide_real() || type.is_float8(); }

std::string with_article(const std::string& noun) {
  return (noun.find_first_of("aeioAEIO") == 0 || noun.starts_with("un") ? "an " : "a ") + noun;
}

Finding compare_numbers(PlacedType ours, PlacedType theirs) {
  const auto fault = [&](const std::string& remark) {
    return Mismatch{"", text("is ", with_article(ours.type.name), " at offset ", ours.at, ", but got ",
                             with_article(theirs.type.name), remark)};
  };
  if (is_big_endian(theirs.type)) return fault("; convert it to this machine's byte order");
  const ElementType wanted = scalar_of(ours.type);
  const ElementType given = scalar_of(theirs.type);
  if (ours.is(Shape::overlay) || (!is_real(wanted) && !is_real(given))) return std::nullopt;
  // Where there is no type for them, float8 numbers are kept as bytes.
  if (wanted.size == 1 && given.size == 1 && is_real(wanted) != is_real(given)) return std::nullopt;
  if (wanted == given && ours.at % wanted.size == theirs.at % wanted.size) return std::nullopt;
  return fault(ours.at == theirs.at ? "" : text(" at offset ", theirs.at));
}

Finding compare_rows(const DataType& ours, const DataType& theirs) {
  const DataType& row = *ours.element;
  const DataType& given = *theirs.element;
  if (row.form != Shape::array || given.form != Shape::array || row.element->size != given.element->size ||
      row.length == given.length) {
    return std::nullopt;
  }
  return Mismatch{"", text("has rows of ", row.length, ", but got rows of ", given.length)};
}

Finding compare_names(PlacedType ours, const DataType& theirs) {
  std::multimap<std::string, const DataType::Field*> ours_by_name;
  for (const DataType::Field& field : ours.type.fields) {
    if (field.bit_count == 0) ours_by_name.emplace(folded_name(field.name), &field);
  }
  ours_by_name.erase("");
  for (const DataType::Field& given : theirs.fields) {
    const auto [first, last] = ours_by_name.equal_range(folded_name(given.name));
    const auto is_exact = [&](const auto& entry) { return entry.second->name == given.name; };
    const bool has_exact = std::any_of(first, last, is_exact);  // A struct may have both `n` and `N`.
    const auto is_in_place = [&](const auto& entry) {
      return entry.second->offset == given.offset && (!has_exact || is_exact(entry));
    };
    if (first == last || std::any_of(first, last, is_in_place)) continue;
    const DataType::Field* namesake = (has_exact ? std::find_if(first, last, is_exact) : first)->second;
    return Mismatch{"." + namesake->name,
                    text("is ", with_article(namesake->type->name), " at offset ", ours.at + namesake->offset,
                         ", but got `", given.name, "` at offset ", ours.at + given.offset)};
  }
  return std::nullopt;
}

// Calls `visit(part, step)` for those parts of `whole` that `other` overlaps, until one gives a finding.
template <class Visit>
Finding search_parts(PlacedType whole, PlacedType other, const Visit& visit) {
  const uint64_t low = std::max(whole.at, other.at) - whole.at;
  const uint64_t high = std::min(whole.end(), other.end()) - whole.at;
  if (whole.is(Shape::array)) {
    const uint64_t size = whole.type.element->size;
    uint64_t count = (high - 1) / size - low / size + 1;
    if (other.is(Shape::array)) {
      const uint64_t others = other.type.element->size;
      count = std::min(count, others / std::gcd(size, others) + 1);
    }
    for (uint64_t index = low / size; count-- > 0; ++index) {
      if (auto found =
              visit({*whole.type.element, whole.at + index * size}, [&] { return text("[", index, "]"); }))
        return found;
    }
    return std::nullopt;
  }
  static const DataType kBits{.form = Shape::number, .name = "bit-field", .size = 1};
  const auto& fields = whole.type.fields;
  auto field = std::ranges::upper_bound(fields, low, {}, &DataType::Field::offset);
  if (field != fields.begin())
    field = std::ranges::lower_bound(fields, field[-1].offset, {}, &DataType::Field::offset);
  for (; field != fields.end() && field->offset < high; ++field) {
    const PlacedType part{field->bit_count != 0 ? kBits : *field->type, whole.at + field->offset};
    if (auto found = visit(part, [&] { return field->name.empty() ? "" : "." + field->name; })) return found;
  }
  return std::nullopt;
}

class TypeComparison {
 public:
  Finding compare(PlacedType ours, PlacedType theirs) {
    if (std::max(ours.at, theirs.at) >= std::min(ours.end(), theirs.end()) || is_bytes(ours.type) ||
        is_bytes(theirs.type))
      return std::nullopt;
    if (ours.at == theirs.at && ours.type.size == theirs.type.size && ours.type.form == theirs.type.form) {
      if (!met_.emplace(&ours.type, &theirs.type).second) return std::nullopt;
      Finding found = ours.is(Shape::structure) ? compare_names(ours, theirs.type)
                      : ours.is(Shape::array)   ? compare_rows(ours.type, theirs.type)
                                                : std::nullopt;
      if (found) return found;
    }
    if (theirs.coarseness() > ours.coarseness())
      return search_parts(theirs, ours, [&](PlacedType part, auto) { return compare(ours, part); });
    if (ours.coarseness() == 0) return compare_numbers(ours, theirs);
    return search_parts(ours, theirs, [&](PlacedType part, auto step) {
      Finding found = compare(part, theirs);
      if (found) found->path.insert(0, step());
      return found;
    });
  }

 private:
  std::set<std::pair<const DataType*, const DataType*>> met_;
};

}  // namespace

std::string folded_name(std::string_view name) {
  std::string folded;
  for (const char c : name) {
    if (c != '_') folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return folded;
}

std::optional<Mismatch> find_mismatch(const DataType& declared, ElementType given) {
  if (given.size == 0 || declared.size == 0) return std::nullopt;
  const DataType plain = plain_type(given);
  const DataType& element = given.fields != 0 ? *find_caller_struct(given.fields) : plain;
  const uint64_t count = declared.size / given.size;
  const DataType repeated{
      .form = Shape::array, .size = count * given.size, .element = &element, .length = count};
  return TypeComparison().compare({declared, 0}, {count > 1 ? repeated : element, 0});
}

void refuse_if_strict(bool is_asked, FunctionRef<std::string()> message) {
  if (checks_turned_on().has(OptInCheck::types)) refuse(message());
  if (is_asked) throw Error(ErrorKind::argument, message(), 0, Error::is_mismatch);
}

}  // namespace gpucore

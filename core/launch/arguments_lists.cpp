// Arguments that are made of others: structs by position or by name, arrays, and tables.
#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "core/array/views.hpp"
#include "core/compile/limits.hpp"
#include "core/launch/arguments.hpp"
#include "core/launch/mismatch.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore {
namespace {

std::string list_of(size_t count) { return text("a list of ", count); }

bool has_fields(const ArgumentSlot& slot) {
  return slot.declared->form == DataType::Form::structure || slot.declared->form == DataType::Form::overlay;
}

// The fields of an anonymous struct or union count as those of the one that holds it.
void collect_field_names(const DataType::Field& field, std::vector<std::string_view>& names) {
  if (!field.name.empty()) return names.push_back(field.name);
  for (const DataType::Field& inner : field.type->fields) {
    if (names.size() < kMostArgumentBytes) collect_field_names(inner, names);
  }
}

std::vector<std::string_view> names_within(const DataType::Field& field) {
  std::vector<std::string_view> names;
  collect_field_names(field, names);
  return names;
}

// Returns whether the number fits. It lies in `whole` as the field's type.
bool write_bit_field(const DataType::Field& field, const std::byte* whole, std::byte* bytes) {
  const auto bit = [&](uint64_t index) { return (whole[index / 8] >> (index % 8)) & std::byte{1}; };
  const bool is_signed = field.type->number.kind == ElementKind::signed_integer;
  for (uint64_t index = 0; index < 8 * field.type->size; ++index) {
    const uint64_t at = field.first_bit + index;
    if (index < field.bit_count) {
      bytes[at / 8] |= bit(index) << (at % 8);
    } else if (bit(index) != (is_signed ? bit(field.bit_count - 1) : std::byte{})) {
      return false;
    }
  }
  return true;
}

}  // namespace

// Makes `slot` the next while `fill` runs.
void Arguments::fill_part(const ArgumentSlot& slot, std::byte* bytes, PathStep&& step,
                          FunctionRef<void()> fill) {
  if (depth_ == kMostPartDepth)
    refuse(name_of_next(), " has parts that nest more than ", kMostPartDepth, " deep");
  // There is always room for the remaining parameters, and for a table at each depth.
  const auto used = static_cast<size_t>(next_use_ - uses_.data());
  uses_.grow(used + kernel_.signature().parameters.size() + depth_ + 2, used);
  next_use_ = uses_.data() + used;

  if (depth_++ == 0) outermost_ = next_;
  void* unused = nullptr;
  step.outer = path_;
  const ScopeExit leave([this, next = std::exchange(next_, &slot), base = std::exchange(base_, bytes),
                         pointer = std::exchange(next_pointer_, &unused),
                         path = std::exchange(path_, &step)] {
    std::tie(next_, base_, next_pointer_, path_) = std::tie(next, base, pointer, path);
    --depth_;
  });
  fill();
}

void Arguments::fill_field(size_t index, FunctionRef<void()> fill) {
  const DataType::Field& field = next().declared->fields[index];
  const ArgumentSlot& slot = *next().fields[index];
  std::byte* const bytes = place() + field.offset;
  if (field.bit_count == 0) return fill_part(slot, bytes, {.field = field.name}, fill);
  std::vector<std::byte> whole(slot.size);
  fill_part(slot, whole.data(), {.field = field.name}, fill);
  if (!write_bit_field(field, whole.data(), bytes))
    refuse(name_of_next("." + field.name), " has ", field.bit_count,
           " bits, and the number is out of their range");
}

void Arguments::fill_in_order(size_t count, AddItem add_item) {
  const DataType& type = *next().declared;
  if (type.form == DataType::Form::array) {
    if (count != type.length) refuse_next(list_of(count));
    for (size_t index = 0; index < count; ++index)
      fill_part(*next().element, place() + index * type.element->size, {.index = index},
                [&] { add_item(index); });
    return;
  }
  if (!has_fields(next())) refuse_next(list_of(count));
  // As in C, a union takes its first field, and a struct that only wraps another takes what that does.
  const size_t wanted =
      type.form == DataType::Form::overlay ? std::min<size_t>(type.fields.size(), 1) : type.fields.size();
  if (wanted == 1 && count != 1) return fill_field(0, [&] { fill_in_order(count, add_item); });
  if (count != wanted) refuse_next(list_of(count), "the fields are ", join(names_within({.type = &type})));
  for (size_t index = 0; index < count; ++index) fill_field(index, [&] { add_item(index); });
}

void Arguments::fill_by_name(const NamedItems& items, AddItem add_item) {
  const DataType& type = *next().declared;
  const bool is_union = type.form == DataType::Form::overlay;
  size_t filled = 0;
  for (size_t index = 0; index < type.fields.size(); ++index) {
    const DataType::Field& field = type.fields[index];
    const auto is_given = [&](std::string_view name) { return items.contains(name); };
    if (is_union && std::ranges::none_of(names_within(field), is_given)) continue;
    ++filled;
    if (field.name.empty()) {
      if (!field.type->fields.empty()) fill_field(index, [&] { fill_by_name(items, add_item); });
    } else if (const auto item = items.find(field.name); item != items.end()) {
      fill_field(index, [&] { add_item(item->second); });
    } else {
      refuse(name_of_next("." + field.name), " is missing; give every field");
    }
  }
  if (is_union && filled != 1)
    refuse(name_of_next(), " has a union; give exactly one of ", join(names_within({.type = &type})));
}

// The array is the value's bytes if it has that size. Otherwise its rows are a list, of numbers of the same
// kind.
void Arguments::add_host_values(const ArrayView& array) {
  const Layout& layout = array.layout;
  const auto* const first = reinterpret_cast<const std::byte*>(array.first);
  const bool is_whole = byte_count(layout) == next().size && layout.rank <= 1;
  if (is_whole && next().matches(layout.type)) {
    const int64_t stride = layout.rank == 1 ? layout.strides[0] : 0;
    for (int64_t index = 0; index * layout.type.size < next().size; ++index)
      std::memcpy(place() + index * layout.type.size, first + index * stride, layout.type.size);
    return finish_argument();
  }
  if (layout.rank == 0 && depth_ > 0) return add_any_value(layout.type, first);
  if (is_whole) refuse(describe_mismatch(next(), layout.type, ""));

  const auto what_came = [&] { return text("a ", layout); };
  check_parts_are_known(what_came);
  const ElementType wanted = next().sole_number;
  const bool is_alike = layout.type.kind == ElementKind::record ||
                        (wanted.size != 0 && wanted.is_integer() == layout.type.is_integer());
  if (layout.rank == 0 || !is_alike)
    refuse_next(what_came(), "it has neither that type's bytes nor its numbers");
  std::memset(place(), 0, next().size);
  fill_in_order(layout.shape[0], [&](size_t index) {
    ArrayView row = array;
    row.first += select_index(row.layout, 0, static_cast<int64_t>(index));
    add_array(row);
  });
  finish_argument();
}

// The kernel reads the table where it lies, so nothing is copied and nothing waits.
void Arguments::add_table(size_t count, AddItem add_item, AllocateMapped allocate) {
  const ArgumentSlot* entry = next().element;
  if (entry == nullptr || entry->declared->size > kMostArgumentBytes ||
      (entry->form != Form::pointer && !(has_fields(*entry) && next().is_const))) {
    refuse_next(list_of(count), "only a pointer to pointers or to const structs takes a list; pass an array");
  }
  if (count == 0) return add_address(0);
  const std::shared_ptr<HostMemory> table = allocate(count * entry->size);
  auto* const bytes = static_cast<std::byte*>(table->data());
  for (size_t index = 0; index < count; ++index)
    fill_part(*entry, bytes + index * entry->size, {.index = index}, [&] { add_item(index); });
  hold(table);
  tables_.push_back(table.get());
  add_address(table->address_on(kernel_.device(), table->address()));
}

void Arguments::check_parts_are_known(FunctionRef<std::string()> what_came) const {
  if (next().declared == nullptr || next().declared->form == DataType::Form::opaque)
    refuse_next(what_came(), "its fields are not known; pass its bytes, or compile the kernel again");
  if (next().array) refuse_next(what_came(), "pass an array");
}

void Arguments::add_list(size_t count, AddItem add_item, AllocateMapped allocate) {
  check_parts_are_known([&] { return list_of(count); });
  if (next().form == Form::pointer) return add_table(count, add_item, allocate);
  std::memset(place(), 0, next().size);
  fill_in_order(count, add_item);
  finish_argument();
}

Arguments::NamedItems Arguments::items_by_name(std::span<const std::string_view> names) const {
  const std::vector<std::string_view> fields = names_within({.type = next().declared});
  const std::set<std::string_view> known(fields.begin(), fields.end());
  NamedItems items;
  for (const std::string_view name : names) {
    if (!known.contains(name))
      refuse(name_of_next(), " has no field `", name, "`; its fields are ", join(fields));
    if (!items.emplace(name, items.size()).second) refuse(name_of_next(text(".", name)), " is given twice");
  }
  return items;
}

void Arguments::check_order(std::span<const std::string_view> names) const {
  const auto& fields = next().declared->fields;
  std::map<std::string, size_t> places;  // Filled only if some name differs.
  for (size_t index = 0; index < std::min(names.size(), fields.size()); ++index) {
    const std::string name = folded_name(names[index]);
    if (name.empty() || name == folded_name(fields[index].name)) continue;
    if (places.empty()) {
      for (const DataType::Field& field : fields)
        places.emplace(folded_name(field.name), &field - fields.data());
    }
    if (const auto other = places.find(name); other != places.end()) {
      refuse(name_of_next("." + fields[other->second].name), " is field ", other->second + 1, ", but got `",
             names[index], "` as field ", index + 1);
    }
  }
}

void Arguments::add_fields(std::span<const std::string_view> names, bool are_in_order, AddItem add_item) {
  const auto what_came = [] { return std::string("named fields"); };
  check_parts_are_known(what_came);
  if (!has_fields(next())) refuse_next(what_came());
  std::memset(place(), 0, next().size);
  const bool are_as_declared =
      next().declared->form == DataType::Form::structure &&
      std::ranges::equal(names, next().declared->fields, {}, {}, &DataType::Field::name) &&
      std::ranges::count(names, "") == 0;
  if (are_as_declared || are_in_order) {
    if (!are_as_declared) check_order(names);
    fill_in_order(names.size(), add_item);
  } else {
    fill_by_name(items_by_name(names), add_item);
  }
  finish_argument();
}

}  // namespace gpucore

#pragma once

#include <cstddef>
#include <memory>

namespace gpucore {

// An array sized at run time that stays off the heap up to `Usual` elements. Trivial ones start undefined.
template <class T, size_t Usual>
class InlineArray {
 public:
  explicit InlineArray(size_t size) : large_(size > Usual ? new T[size] : nullptr) {}

  T* data() noexcept { return large_ ? large_.get() : usual_; }
  const T* data() const noexcept { return large_ ? large_.get() : usual_; }
  T& operator[](size_t index) noexcept { return data()[index]; }

 private:
  std::unique_ptr<T[]> large_;
  T usual_[Usual];
};

}  // namespace gpucore

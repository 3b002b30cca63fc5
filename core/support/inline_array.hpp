#pragma once

#include <cstddef>

namespace gpucore {

// An array sized at run time that stays off the heap up to `Usual` elements. Trivial ones start undefined.
template <class T, size_t Usual>
class InlineArray {
 public:
  explicit InlineArray(size_t size) : data_(size > Usual ? new T[size] : usual_) {}
  InlineArray(const InlineArray&) = delete;
  InlineArray& operator=(const InlineArray&) = delete;
  ~InlineArray() {
    if (data_ != usual_) delete[] data_;
  }

  T* data() noexcept { return data_; }
  const T* data() const noexcept { return data_; }
  T& operator[](size_t index) noexcept { return data()[index]; }

 private:
  T* data_;
  T usual_[Usual];
};

}  // namespace gpucore

// Replaces the program's operator new, and so the library's, with one that counts and can fail.
#pragma once

#include <cstdint>

namespace gpucore::test {

// The calling thread's Nth allocation from now fails. 0: none does. With `and_later`, so do all after it.
void fail_allocation(uint64_t number, bool and_later = false);
// Returns what was left of the number.
uint64_t stop_failing_allocations();
uint64_t allocations_failed();
// By all threads.
int64_t live_allocations();

}  // namespace gpucore::test

// The GPU that a CPU device plays: the limits of compute capability 8.0, on the SMs of an H100, so that a
// program that partitions one runs unchanged.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>

#include "core/driver/cuda_types.hpp"
#include "core/ptx/program.hpp"

namespace gpucore::cpu {

constexpr int kMostDevices = 64;
constexpr int kArchitecture = 80;
constexpr int kDriverVersion = 13000;
constexpr int kHighestPriority = -5;

constexpr uint32_t kSmCount = 132;
constexpr uint32_t kSmGroupSize = 8;
constexpr uint32_t kGroupableSms = 120;  // The others end up in a split's leftover.
using SmSet = std::bitset<kSmCount>;

constexpr uint32_t kMostBlockThreads = 1024;
constexpr ptx::Dim3 kLargestBlock{1024, 1024, 64};
constexpr ptx::Dim3 kLargestGrid{INT32_MAX, 65535, 65535};
constexpr uint32_t kDefaultSharedBytes = 48 * 1024;
constexpr uint32_t kOptInSharedBytes = 163 * 1024;

// Nothing for a number that names no attribute.
std::optional<int> device_attribute(cu::DeviceAttribute attribute, int device);

// How many such blocks one SM holds at once.
uint32_t resident_blocks(const ptx::Kernel& kernel, uint32_t block_threads, uint64_t dynamic_shared_bytes);

// Devices come in linked pairs, 0 with 1 and 2 with 3, so that three are enough to meet both cases.
constexpr bool has_peer_path(int device, int peer) { return device != peer && device / 2 == peer / 2; }

uint64_t physical_memory();

}  // namespace gpucore::cpu

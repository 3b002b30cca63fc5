// Copies through shared memory, so that reads and writes are both wide and aligned whatever the layout.
//
// A block reads its tile's rows as aligned vectors and keeps them as they come, misalignment and gaps
// included. A unit's place in shared memory is then linear in its coordinates, and so the sum of two table
// entries: one for its run, and one for its position in that run. The tables take all the index arithmetic,
// once for each row, run and position rather than once for each unit.

namespace gpucore::kernels {

template <class Unit>
struct WordOf {
  using Type = Unit;
};
template <>
struct WordOf<u8> {
  using Type = u32;
};
template <>
struct WordOf<u16> {
  using Type = u32;
};

// A row's bytes are at `offset` in shared memory, and `distance` vectors further on in the source.
struct alignas(8) RowEntry {
  int distance;
  u32 offset;
};

struct alignas(8) RunEntry {
  static constexpr u32 kLeadShift = 27;
  static constexpr u32 kWordBias = kSectorBytes / 4;

  u32 granule;  // That holds the run's first byte, counted from the tile's.
  u32 packed;   // The lead is on top, so that it can be compared without being extracted.

  // The run's share of its units' offsets in shared memory.
  __device__ u32 offset() const { return packed & 0xffff; }
  // The entry of the word table for slot 0, plus kWordBias.
  __device__ u32 first_word() const { return packed >> 16 & 0x7ff; }
  // The bytes from the start of the granule to the run.
  __device__ u32 lead() const { return packed >> kLeadShift; }
};

struct Place {
  i64 global;
  u32 shared;
};

__device__ __forceinline__ Place locate(const TileList& list, u32 index) {
  Place place{0, list.origin};
#pragma unroll 1
  for (u32 a = 0; a < list.rank; ++a) {
    const TileAxis& axis = list.axes[a];
    const u32 coordinate = min(split_off(index, axis.count) * axis.step, axis.last);
    place.global += coordinate * axis.stride;
    place.shared += coordinate * axis.pitch;
  }
  return place;
}

// Past the first-level cache, which has little room beside the tiles and nothing to gain.
__device__ __forceinline__ Vector load_once(u64 address) {
  const uint4 loaded = __ldcg(global<const uint4>(address));
  return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

template <class Unit>
class Tile {
 public:
  __device__ Tile(const TiledCopy& copy, u8* shared) : copy_(copy), shared_(shared) {}

  __device__ __forceinline__ void move() {
    if (threadIdx.x == blockDim.x - 1) find_corner();
    list_rows();
    __syncthreads();
    load_rows();
    list_runs();
    list_words();
    __syncthreads();
    store_runs();
    if (kUnitsPerWord > 1 && copy_.ragged_words) store_ragged_ends();
  }

 private:
  using Word = typename WordOf<Unit>::Type;
  static constexpr u32 kUnitBytes = sizeof(Unit);
  static constexpr u32 kWordBytes = sizeof(Word);
  static constexpr u32 kUnitsPerWord = kWordBytes / kUnitBytes;
  static constexpr u32 kLoadsInFlight = 8;  // Enough for a whole tile.
  static constexpr u32 kWordsInFlight = 4;

  // The offsets of the units of a word that starts at some position of a run, aligned or not.
  struct alignas(kUnitsPerWord == 4 ? 8 : 4) WordEntry {
    u32 pairs[(kUnitsPerWord + 1) / 2];  // Of 16 bits each.

    // A dot product with (1, 0) or (0, 1) picks one of a pair and adds to it, in one instruction. NVRTC has
    // no intrinsic for it before 12.3.
    __device__ u32 offset_plus(u32 unit, u32 addend) const {
      u32 sum;
      asm("dp2a.lo.u32.u32 %0, %1, %2, %3;"
          : "=r"(sum)
          : "r"(pairs[unit / 2]), "r"(unit % 2 == 0 ? 0x0001U : 0x0100U), "r"(addend));
      return sum;
    }
  };

  template <class T>
  __device__ T* at(u32 offset) const {
    return reinterpret_cast<T*>(shared_ + offset);
  }
  __device__ TileCorner& corner() const { return *at<TileCorner>(copy_.corner); }
  __device__ RowEntry* rows() const { return at<RowEntry>(copy_.rows.table); }
  __device__ RunEntry* runs() const { return at<RunEntry>(copy_.runs.table); }
  __device__ WordEntry* words() const { return at<WordEntry>(copy_.units.table); }

  template <class T>
  __device__ T* data(u32 offset) const {
    return at<T>(offset + (offset >> copy_.skew_shift) * kWordBytes);
  }

  // Positions a word apart have neighbouring entries, because neighbouring threads read them.
  __device__ u32 word_index(u32 position) const {
    const u32 words_in_run = (copy_.units.count + kUnitsPerWord - 1) / kUnitsPerWord;
    return position % kUnitsPerWord * words_in_run + position / kUnitsPerWord;
  }

  __device__ __forceinline__ void find_corner() {
    TileCorner found{copy_.dst, copy_.src, 0, 0};
    u32 index = tile_number();
#pragma unroll 1
    for (u32 a = 0; a < copy_.grid_rank; ++a) {
      const GridAxis& axis = copy_.grid[a];
      const u32 tile = split_off(index, axis.count);
      const i64 start = min(i64(u64{tile} * axis.step), axis.last);
      found.dst += start * axis.dst_stride;
      found.src += start * axis.src_stride;
      if (a == copy_.seam_axis) {
        found.seam_before = tile > 0;
        found.seam_after = tile + 1 < axis.count.value;
      }
    }
    corner() = found;
  }

  __device__ __forceinline__ void list_rows() {
#pragma unroll 1
    for (u32 row = threadIdx.x; row < copy_.rows.count; row += blockDim.x) {
      const Place place = locate(copy_.rows, row);
      rows()[row] = {int((place.global - place.shared) >> 4), place.shared};
    }
  }

  // One of the vectors that cover the rows. A row with a lucky alignment does not need its last.
  struct RowVector {
    u64 address;
    u32 offset;
    bool needed;
  };

  __device__ __forceinline__ RowVector row_vector(u32 index, u64 src) const {
    const u32 vector = split_off(index, copy_.row_vectors);
    const RowEntry row = rows()[min(index, copy_.rows.count - 1)];
    const u32 start = row.offset + u32(src) % kVectorBytes;
    const u32 number = start / kVectorBytes + vector;
    return {src / kVectorBytes * kVectorBytes + i64{row.distance + int(number)} * kVectorBytes,
            number * kVectorBytes,
            index < copy_.rows.count && number * kVectorBytes < start + copy_.row_bytes};
  }

  __device__ __forceinline__ void keep(u32 offset, const Vector& vector) {
    Word* const kept = data<Word>(offset);
    if constexpr (kWordBytes == 16) {
      *kept = vector;
    } else if (copy_.skew_shift == kNoSkew) {
      *at<Vector>(offset) = vector;
    } else if constexpr (kWordBytes == 8) {
      kept[0] = u64{vector.words[1]} << 32 | vector.words[0];
      kept[1] = u64{vector.words[3]} << 32 | vector.words[2];
    } else {
#pragma unroll
      for (u32 i = 0; i < 4; ++i) kept[i] = vector.words[i];
    }
  }

  __device__ __forceinline__ void load_rows() {
    const u64 src = corner().src;
    const u32 vectors = copy_.rows.count * copy_.row_vectors.value;
    const u64 begin = src / kVectorBytes * kVectorBytes;
    const u64 end = (src + copy_.src_reach + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
    if (begin < copy_.src_begin || end > copy_.src_end) return load_rows_at_edge(src, vectors);

    constexpr u32 kUnneeded = ~0U;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < vectors; first += kLoadsInFlight * blockDim.x) {
      Vector held[kLoadsInFlight];
      u32 offsets[kLoadsInFlight];
#pragma unroll
      for (u32 i = 0; i < kLoadsInFlight; ++i) {
        const RowVector vector = row_vector(first + i * blockDim.x, src);
        offsets[i] = vector.needed ? vector.offset : kUnneeded;
        if (vector.needed) held[i] = load_once(vector.address);
      }
#pragma unroll
      for (u32 i = 0; i < kLoadsInFlight; ++i) {
        if (offsets[i] != kUnneeded) keep(offsets[i], held[i]);
      }
    }
  }

  // For the tiles at either end of the source, where an aligned vector may reach outside it.
  __device__ __forceinline__ void load_rows_at_edge(u64 src, u32 vectors) {
#pragma unroll 1
    for (u32 index = threadIdx.x; index < vectors; index += blockDim.x) {
      const RowVector vector = row_vector(index, src);
      if (!vector.needed) continue;
      if (vector.address >= copy_.src_begin && vector.address + kVectorBytes <= copy_.src_end) {
        keep(vector.offset, Vector(*global<const Vector>(vector.address)));
        continue;
      }
#pragma unroll 1
      for (u32 byte = 0; byte < kVectorBytes; byte += kUnitBytes) {
        const u64 address = vector.address + byte;
        if (address >= copy_.src_begin && address < copy_.src_end) {
          *data<Unit>(vector.offset + byte) = *global<const Unit>(address);
        }
      }
    }
  }

  __device__ u32 granule_mask() const { return copy_.granule_bytes - 1; }
  __device__ u64 first_granule() const { return corner().dst & ~u64{granule_mask()}; }

  __device__ __forceinline__ void list_runs() {
#pragma unroll 1
    for (u32 run = threadIdx.x; run < copy_.runs.count; run += blockDim.x) {
      const Place place = locate(copy_.runs, run);
      const u64 start = place.global + (u32(corner().dst) & granule_mask());
      const u32 lead = u32(start) & granule_mask();
      const u32 first_word = word_index(RunEntry::kWordBias * kUnitsPerWord - lead / kUnitBytes);
      const u32 offset = place.shared + u32(corner().src) % kVectorBytes;
      runs()[run] = {u32(start >> copy_.granule_shift),
                     lead << RunEntry::kLeadShift | first_word << 16 | offset};
    }
  }

  // Counted from the block's last thread, since the first ones are busy with the runs.
  __device__ __forceinline__ void list_words() {
#pragma unroll 1
    for (u32 position = blockDim.x - 1 - threadIdx.x; position < copy_.units.count; position += blockDim.x) {
      const u32 offset = locate(copy_.units, position).shared;
#pragma unroll
      for (u32 i = 0; i < kUnitsPerWord; ++i) {
        if (position >= i) reinterpret_cast<u16*>(&words()[word_index(position - i)])[i] = u16(offset);
      }
    }
  }

  // A thread keeps one slot, and goes through the runs from `first_run` on.
  struct Slot {
    u32 number;
    u32 first_run;
    u64 dst;
    u32 least;  // Whether the slot's word is this tile's to write depends only on the run's lead.
    u32 range;

    __device__ bool writes(const RunEntry& run) const { return run.packed - least <= range; }
  };

  // Returns false for a thread that has nothing to write.
  __device__ __forceinline__ bool take_slot(Slot& slot) const {
    slot.first_run = threadIdx.x;
    slot.number = split_off(slot.first_run, copy_.slots);
    const int byte = slot.number * kWordBytes;
    const int granule = byte & ~granule_mask();
    const int most_lead = min(corner().seam_before ? granule : byte, int(granule_mask()));
    const int least_lead = max(corner().seam_after ? granule + 1 - int(copy_.seam_step_bytes)
                                                   : byte + int(kWordBytes - copy_.units.count * kUnitBytes),
                               0);
    slot.dst = first_granule() + u32(byte);
    slot.least = u32(least_lead) << RunEntry::kLeadShift;
    slot.range = (u32(most_lead - least_lead + 1) << RunEntry::kLeadShift) - 1;
    return slot.first_run < copy_.runs_at_once && least_lead <= most_lead &&
           (copy_.gather == Gather::ragged || slot.writes(runs()[0]));
  }

  __device__ __forceinline__ void store(const Slot& slot, const RunEntry& run, const Word& word) const {
    *global<Word>(slot.dst + u64{run.granule} * copy_.granule_bytes) = word;
  }

  template <bool kSkewed>
  __device__ __forceinline__ Word gather(const WordEntry& entry, u32 run_offset) const {
    const auto unit = [&](u32 i) {
      const u32 offset = entry.offset_plus(i, run_offset);
      return kSkewed ? *data<Unit>(offset) : *at<Unit>(offset);
    };
    Word word{unit(0)};
    if constexpr (kUnitsPerWord > 1) {
#pragma unroll
      for (u32 i = 1; i < kUnitsPerWord; ++i) word += u32{unit(i)} << (8 * kUnitBytes * i);
    }
    return word;
  }

  // Goes through the runs from `entry` on, for as long as kAtOnce are left. Returns the entry after them.
  template <u32 kAtOnce, bool kRagged, bool kSkewed>
  __device__ __forceinline__ u32 store_batches(const Slot& slot, u32 entry) const {
    const WordEntry* const words_of_slot = words() + slot.number - RunEntry::kWordBias;
    WordEntry word{};
    if constexpr (!kRagged) word = words_of_slot[runs()[0].first_word()];
    const u32 end = copy_.runs.table + copy_.runs.count * sizeof(RunEntry);
    const u32 step = copy_.runs_at_once * sizeof(RunEntry);
#pragma unroll 1
    for (; entry + (kAtOnce - 1) * step < end; entry += kAtOnce * step) {
      RunEntry run[kAtOnce];
      Word gathered[kAtOnce];
#pragma unroll
      for (u32 i = 0; i < kAtOnce; ++i) run[i] = *at<RunEntry>(entry + i * step);
#pragma unroll
      for (u32 i = 0; i < kAtOnce; ++i) {
        // Where there is nothing to write, an earlier word is gathered in vain, which spares a branch.
        if (kRagged && slot.writes(run[i])) word = words_of_slot[run[i].first_word()];
        gathered[i] = gather<kSkewed>(word, run[i].offset());
      }
#pragma unroll
      for (u32 i = 0; i < kAtOnce; ++i) {
        if (!kRagged || slot.writes(run[i])) store(slot, run[i], gathered[i]);
      }
    }
    return entry;
  }

  // A word takes up to three reads of shared memory that wait for each other, so several words overlap.
  template <bool kRagged, bool kSkewed>
  __device__ __forceinline__ void store_words(const Slot& slot) const {
    const u32 first = copy_.runs.table + slot.first_run * sizeof(RunEntry);
    store_batches<1, kRagged, kSkewed>(slot, store_batches<kWordsInFlight, kRagged, kSkewed>(slot, first));
  }

  // Each word in shared memory holds a unit for each of several runs: a square of them turns in registers.
  __device__ __forceinline__ void store_squares(const Slot& slot) const {
    const WordEntry word = words()[runs()[0].first_word() + slot.number - RunEntry::kWordBias];
#pragma unroll 1
    for (u32 first = slot.first_run * kUnitsPerWord; first < copy_.runs.count;
         first += kUnitsPerWord * copy_.runs_at_once) {
      RunEntry run[kUnitsPerWord];
      u32 square[kUnitsPerWord];
#pragma unroll
      for (u32 i = 0; i < kUnitsPerWord; ++i) run[i] = runs()[first + i];
#pragma unroll
      for (u32 i = 0; i < kUnitsPerWord; ++i) square[i] = *data<u32>(word.offset_plus(i, run[0].offset()));
      transpose(square);
#pragma unroll
      for (u32 i = 0; i < kUnitsPerWord; ++i) store(slot, run[i], square[i]);
    }
  }

  __device__ __forceinline__ void store_runs() const {
    Slot slot;
    if (!take_slot(slot)) return;
    const bool ragged = copy_.gather == Gather::ragged;
    if constexpr (kUnitsPerWord > 1) {
      if (copy_.gather == Gather::squares) return store_squares(slot);
      // With several units to a word, the skew's arithmetic is worth leaving out where it can be.
      if (copy_.skew_shift == kNoSkew)
        return ragged ? store_words<true, false>(slot) : store_words<false, false>(slot);
    }
    return ragged ? store_words<true, true>(slot) : store_words<false, true>(slot);
  }

  // The units before a run's first whole word and after its last, a thread for each.
  __device__ __forceinline__ void store_ragged_ends() {
    const bool at_head = threadIdx.x / kUnitsPerWord % 2 == 0;
    const u32 depth = threadIdx.x % kUnitsPerWord;
    if ((at_head ? corner().seam_before : corner().seam_after) || depth >= copy_.units.count) return;
    const u32 position = at_head ? depth : copy_.units.count - 1 - depth;
    const u32 offset = words()[word_index(position)].offset_plus(0, 0);

    constexpr u32 kThreadsPerRun = 2 * kUnitsPerWord;
#pragma unroll 1
    for (u32 run = threadIdx.x / kThreadsPerRun; run < copy_.runs.count; run += blockDim.x / kThreadsPerRun) {
      const RunEntry entry = runs()[run];
      const u32 lead = entry.lead() / kUnitBytes;
      if (depth >= (at_head ? 0 - lead : lead + copy_.units.count) % kUnitsPerWord) continue;
      const u64 granule = first_granule() + (u64{entry.granule} << copy_.granule_shift);
      *global<Unit>(granule + (lead + position) * kUnitBytes) = *data<Unit>(entry.offset() + offset);
    }
  }

  const TiledCopy& copy_;
  u8* shared_;
};

template <class Unit>
__device__ __forceinline__ void copy_tiled(const TiledCopy& copy) {
  extern __shared__ Vector tile_memory[];
  Tile<Unit>(copy, reinterpret_cast<u8*>(tile_memory)).move();
}

}  // namespace gpucore::kernels

// What the host tells the kernels in kernels.cu, and what they answer. NVRTC compiles this file
// too, so it includes nothing.
#pragma once

#ifdef __CUDACC__
#define DNNFUZZ_ANYWHERE __host__ __device__ inline
#else
#define DNNFUZZ_ANYWHERE inline
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no standard library
namespace dnnfuzz {

using Bits = unsigned long long;
using Count = long long;

constexpr int most_task_axes = 8;

struct TaskAxis {
  Count size;
  Count stride;
  Count index_step;
};

/// A range of row-major indexes, cut into equal parts that each get a digest of their own.
struct IndexParts {
  Count first = 0;
  Count width = 1;
  Count count = 0;
};

struct KernelTask {
  Bits data;  ///< the address of the first element
  Count element_bytes;
  Bits sign_bit;  ///< 0 for an integer type
  Count count;    ///< of the elements, or of the samples
  Count rank;
  TaskAxis axes[most_task_axes];  ///< the smallest stride first
  Count first_index;              ///< where a share starts in the whole
  Count period;                   ///< of the contents; 0 where there are none
  IndexParts parts;
  Bits given;   ///< the address of the contents, or of the samples' offsets
  Bits answer;  ///< the address of the samples' bits, or of the tallies and then the parts' digests
};

/// Places in the answer of `inspect_tensor`.
enum Tallies : unsigned char {
  tally_written,  ///< elements that do not hold the poison
  tally_changed,  ///< elements that differ from the contents
  tally_values,
  tally_negative_zeros,
  tally_unwritten,  ///< the lowest index that holds the poison
  tally_count,
};

/// A digest is the sum of these, so it depends on no layout and no order.
DNNFUZZ_ANYWHERE Bits digest_term(Count index, Bits bits) {
  Bits mixed = static_cast<Bits>(index + 1) * 0x9e3779b97f4a7c15ULL + bits;
  mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebULL;
  return mixed ^ (mixed >> 31U);
}

}  // namespace dnnfuzz
// NOLINTEND(modernize-avoid-c-arrays)

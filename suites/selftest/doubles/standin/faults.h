// Faults that a test can plant in the stand-in, through DNNFUZZ_STANDIN_FAULT=name[,engine].
// Semicolons part the faults of different engines. The engine is a graph engine's index, legacy:N,
// or graph or legacy for all of one API. With gpu:N, the fault is on that device alone.
//
// The other variables of the test doubles and the tests:
// - DNNFUZZ_STANDIN_MUTANT: kind,seed plants a fault from mutants.h, in any op, at a place that the
//   seed chooses
// - DNNFUZZ_REGRESSION: gives libdnnfuzz_regressed.so a regression from
//   suites/selftest/doubles/regressed.cpp, such as crash or slow-run
// - DNNFUZZ_STANDIN_CAPABILITY: the compute capability; 100 plans for the B200 profile
// - LD_LIBRARY_PATH: puts another real cuDNN behind the stand-in
// - DNNFUZZ_STANDIN_GPUS: the devices' names, separated by commas
// - DNNFUZZ_STANDIN_ERROR: the number of the CUDA error that the fault sticky_error gives
// - DNNFUZZ_STANDIN_OUTPUT: which output, from 0, the fault wrong_element spoils
// - DNNFUZZ_STANDIN_MEGABYTES: the device's size
// - DNNFUZZ_STANDIN_COMPUTE_MODE: the compute mode that the device reports, as CUcomputemode counts
// - DNNFUZZ_STANDIN_COPIES: a file that gets the size of each copy between host and device
// - DNNFUZZ_STANDIN_SLEEPS: computes nothing, and sleeps for its kernels and for compiling
// - DNNFUZZ_STANDIN_WEIGHT_GAP: lays out recurrent weights with gaps
// - DNNFUZZ_STANDIN_BUILDS: a file that gets a line for each cudnnBuildRNNDynamic
// - DNNFUZZ_STANDIN_NO_CAPTURE: makes every capture of a CUDA graph fail
// - DNNFUZZ_TEST_CASES: how many cases of each op the false-alarm tests run
// - DNNFUZZ_TEST_SEED: runs the Planted tests, and the test of what is drawn for an H100, on
//   another seed
// - DNNFUZZ_STANDIN_DRIVER: the driver's CUDA release, such as 12040
// - DNNFUZZ_STANDIN_TAKEN_MEGABYTES: the memory that other processes hold
// - DNNFUZZ_STANDIN_HOLDERS: those processes, as pid:megabytes ..., for the NVML double in
//   build/standin/nvml
#pragma once

#include <cstdint>
#include <string>

namespace dnnfuzz::standin {

enum class Fault : uint8_t {
  none,
  wrong_border,     ///< padding at the end of the last axis repeats the edge
  swapped_stride,   ///< the first and the last axis exchange their strides
  wrong_sum,        ///< the last input channel is dropped, if there are several
  unwritten,        ///< the last element of an output with several is left alone
  reads_output,     ///< beta times the output is added even when beta is 0
  dirty_workspace,  ///< the sum starts from the workspace's first word
  write_past,
  write_gap,
  modified_input,
  tf32,             ///< whatever the math type and the notes say
  index_overflow,   ///< byte offsets into x wrap at 2^31
  short_offset,     ///< at 2^24, which is quicker to shrink to
  intermittent,     ///< one run in three is wrong
  needs_earlier,    ///< wrong once a grouped case has run in the process
  sticky_error,     ///< for a dilated filter
  hang,             ///< for a dilated filter
  stray_read,       ///< of 16 bytes after x, to no effect
  unrepeatable,     ///< the last bit of a rounded f32 result alternates
  offered_refused,  ///< a grouped case is planned and then refused
  single_row,       ///< wrong for a batch of one
  channels_last,    ///< wrong when the channels are innermost
  lost_gpu,         ///< for good, once the file DNNFUZZ_STANDIN_LOST exists, which this fault makes
  no_recovery,      ///< a handle that could not be made can never be made again
  wrong_element,    ///< in any op: one element of one output is an eighth off
  biased_variance,  ///< batch norm's running variance
  mirrored_window,  ///< an even LRN window has its extra channel below
  counts_padding,   ///< in every average
  drops_nan,        ///< in a maximum, whatever the NaN flag says
  hides_diagonal,   ///< a causal query does not see its own position
  lingering,        ///< wrong for a batch of four or more, and for whatever follows in the process
  in_worker,        ///< wrong for a batch of four or more, and for any batch in a dnnfuzz worker
  exclusive,        ///< another process has the device, whose compute mode admits only one
  lone_element,     ///< one element of a convolution's output, which is at no corner and no edge
  lost_thread,      ///< the first thread of each block of dnnfuzz's own kernels does not run
  wide_window,      ///< attention's window holds one key too many
  top_left,         ///< a causal mask starts at the first key, whatever its diagonal
  first_bias,       ///< every row gets the first row of the bias
  drops_sink,       ///< the sink is left out of the row's sum
  reads_padding,    ///< the unified operation takes no notice of the keys' lengths
  unordered_sum,    ///< in any op but convolution: one last bit of each output alternates
  keyless_nan,      ///< a query that sees no key gets NaN
  keyless_unwritten,  ///< a query that sees no key gets no statistics
  drops_key,          ///< the product over the keys leaves out the first, if there are several
  early_offset,       ///< each ragged sequence but the first starts one token early
  pages_in_order,     ///< the page table is not read
  half_dropout,       ///< the mask drops half as much as it should
  other_mask,         ///< the gradient draws another dropout mask than the forward pass
  unscaled_dropout,   ///< what dropout keeps is not scaled up
  drops_factor,       ///< an FP8 factor of 2 or more is left out
  signed_amax,        ///< the largest magnitude is taken of the positive values alone
  untiled_scales,     ///< block scales are read in row-major order
  first_expert,       ///< every token meets the weights of the first expert
  swapped_gates,      ///< the first two gates of a recurrent cell change places
  reverses_padding,   ///< the second direction starts at the last step, whatever the sequence's
                      ///< length
  stale_reserve,      ///< the gradient of the recurrent weights leaves out the first step
  skips_repeats,      ///< the CTC loss needs no blank between equal labels
  unmasked_dz,        ///< batch norm's gradient of z passes the ReLU unchanged
  half_pixel,         ///< the sampler takes -1 and 1 for the image's edges
  first_sample,       ///< the bias gradient sums over the first sample alone
  unsorted_find,      ///< Find gives its slowest algorithm first
  reversed_vectors,   ///< the channels of each int8 vector of x are read backwards
  clobbers_input,     ///< a layer clears its output before it reads its input
  wrong_tan,          ///< the tangent is the sine
  strict_cmp,         ///< CMP_LE is CMP_LT
  ignores_stream,     ///< a launch does not wait for the work before it on its stream
  escapes_capture,    ///< a launch runs at once, and is not in the CUDA graph
  rare_race,          ///< `wrong_element` in every 97th launch on the same memory
  thread_unsafe,      ///< `wrong_element` in any thread but the first
  thread_workspace,   ///< a plan has another workspace size in any thread but the first
  leaks_host,         ///< 16 KiB with each plan
  leaks_device,       ///< likewise
  forgets_workspace,  ///< a plan that is loaded from JSON has another workspace size
  forgets_kernel,     ///< such a plan has `wrong_element`
  leaks_in_launch,    ///< 64 KiB of the device with each launch
  crowded,            ///< another process has the memory when a large block is first asked for
};

/// The planted fault, if it is planted in every engine or in this one, which is a graph engine's
/// index or "legacy:" and an algorithm's number. "graph" and "legacy" stand for all of one API.
Fault fault_for(const std::string& engine);

/// The same for a launch. A fault that shows only in some launches becomes `wrong_element` or none.
Fault fault_of_launch(const std::string& engine, bool is_loaded_plan = false);

/// Leaks memory, or changes the size, if such a fault is planted. Called once for each plan.
size_t planned_workspace(size_t bytes, bool is_loaded_plan = false);

/// DNNFUZZ_STANDIN_OUTPUT: which of the tensors that a launch writes, from 0, has `wrong_element`.
int64_t spoiled_output();

}  // namespace dnnfuzz::standin

// Tensors as the stand-in's layers compute on them: whole, in row-major order.
#pragma once

#include <functional>

#include "suites/selftest/doubles/standin/kernel.h"

namespace dnnfuzz::standin {

struct Array {
  Extents dims;
  std::vector<double> values;

  explicit Array(Extents sizes = {}, double fill = 0)
      : dims(std::move(sizes)), values(to_size(product(dims)), fill) {}

  [[nodiscard]] int64_t size() const { return std::ssize(values); }
  double& operator[](int64_t index) { return values[to_size(index)]; }
  double operator[](int64_t index) const { return values[to_size(index)]; }
  /// The index here of an element of a larger array, each of whose sizes is a multiple of ours.
  [[nodiscard]] int64_t index_under(const Extents& coordinates, const Extents& larger) const;
};

/// A forward convolution's sums, for an epilogue to go on from. Only within Job::run.
Array convolved(Convolution convolution);

/// The same, of an x and a w that need not lie in the device's memory.
Array convolved(Convolution convolution, Array x, Array w);

/// Rounds to the type that a kernel works in, so that the stand-in's results have honest errors.
struct Rounder {
  bool is_single = true;
  double operator()(double value) const { return is_single ? static_cast<float>(value) : value; }
};

/// One launch of a layer. It checks every tensor against the device's memory, and plants faults.
class Job {
 public:
  Job(Fault planted, ElementType type) : fault(planted), round{type != ElementType::f64} {
    note_type(type);
  }
  /// Of a tensor that it works on.
  void note_type(ElementType type);

  /// As a launch would, it reports a bad address only through the device's state.
  static cudnnStatus_t run(const std::function<void()>& work);

  [[nodiscard]] static Array read(const View& view);
  [[nodiscard]] static Array read_unchecked(const View& view);
  void write(const View& view, const Array& array, double alpha = 1, double beta = 0);
  /// For an output that is written in parts: plants `wrong_element`, which `write` does by itself.
  void plant(ElementType type, Array& array);

  Fault fault;
  bool has_fp8 = false;           ///< anywhere in the launch
  bool has_fp8_operands = false;  ///< in the product at hand
  Rounder round;
  int sum_digits = 24;

 private:
  bool is_next_spoiled() { return outputs_++ == spoiled_output() && fault == Fault::wrong_element; }
  [[nodiscard]] double spoiled(ElementType type, double value) const;

  int outputs_ = 0;
};

}  // namespace dnnfuzz::standin

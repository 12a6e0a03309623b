// The stand-in's layers, in cuDNN's own terms. They share no arithmetic with the oracle, and round
// and order their operations as a GPU kernel might.
#pragma once

#include <functional>

#include "suites/selftest/doubles/standin/array.h"

namespace dnnfuzz::standin {

struct Pooling {
  Extents window;
  Extents pad;
  Extents stride;
  bool is_max = true;
  bool counts_padding = false;
  bool keeps_nan = false;
};

Array pool(const Job& job, const Pooling& pooling, const Array& x, const Extents& pooled);
/// The maximum is found by `index` if that is given, and otherwise in `x`.
Array unpool(const Job& job, const Pooling& pooling, const Array& dy, const Extents& dims,
             const Array* x, const Array* index);

/// Which elements share a statistic, or a weight, is told by the dims of those.
struct Statistics {
  Array mean;
  Array variance;
  Array inverse;
};

Statistics measure(const Job& job, const Array& x, const Extents& dims, double epsilon,
                   bool is_centred = true);
Array normalize(const Job& job, const Array& x, const Statistics& statistics, const Array& scale,
                const Array* bias);
/// Gives the running mean and variance.
std::pair<Array, Array> update_running(const Job& job, const Statistics& latest, int64_t elements,
                                       double factor, Array mean, Array variance);

struct NormGradients {
  Array x;
  Array scale;
  Array bias;
};

NormGradients normalize_back(const Job& job, const Array& x, const Array& dy,
                             const Statistics& statistics, const Array& scale, bool is_centred);

Array softmax(const Job& job, const Array& x, cudnnSoftmaxAlgorithm_t algorithm,
              cudnnSoftmaxMode_t mode);
Array softmax_back(const Job& job, const Array& y, const Array& dy,
                   cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode);

struct LocalNorm {
  unsigned window = 0;
  double alpha = 0;
  double beta = 0;
  double offset = 0;
};

Array local_norm(const Job& job, const LocalNorm& norm, const Array& x);
Array local_norm_back(const Job& job, const LocalNorm& norm, const Array& x, const Array& y,
                      const Array& dy);

/// Applies a function to arrays that are broadcast to `dims`.
Array map(const Job& job, const Extents& dims, const std::vector<const Array*>& inputs,
          const std::function<double(std::span<const double>)>& function);
double point(cudnnPointwiseMode_t mode, std::span<const double> inputs);

/// `places` gets, for each result, where its extreme lies among the elements that it reduces.
Array reduce(const Job& job, cudnnReduceTensorOp_t mode, const Array& x, const Extents& dims,
             bool keeps_nan = false, Array* places = nullptr);

/// The larger, or NaN if either is and that is asked for.
double maximum(const Job& job, double left, double right, bool keeps_nan);

}  // namespace dnnfuzz::standin

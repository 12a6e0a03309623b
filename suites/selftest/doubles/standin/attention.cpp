// The unified attention operation, key by key with a running maximum, as a flash kernel goes.
#include <cmath>
#include <utility>

#include "suites/selftest/doubles/standin/layers.h"

namespace dnnfuzz::standin {

Attended attend(const Job& job, const AttentionInputs& in) {
  const auto& [q, k, v, scale, key_counts, type] = in;
  const int64_t depth = q.dims[3];
  const int64_t width = v.dims[3];
  Attended result{Array({q.dims[0], q.dims[1], q.dims[2], width}),
                  Array({q.dims[0], q.dims[1], q.dims[2], 1})};
  for (int64_t row = 0; row < result.stats.size(); ++row) {
    const int64_t head = row / q.dims[2];
    const int64_t first_key = head / (q.dims[1] / k.dims[1]) * k.dims[2];
    const bool is_cut = key_counts != nullptr && job.fault != Fault::reads_padding;
    const int64_t keys = is_cut ? static_cast<int64_t>((*key_counts)[head / q.dims[1]]) : k.dims[2];
    const std::span<double> out =
        std::span(result.o.values).subspan(to_size(row * width), to_size(width));
    double largest = -std::numeric_limits<double>::infinity();
    double total = 0;
    for (int64_t key = first_key; key < first_key + keys; ++key) {
      double score = 0;
      for (int64_t at = 0; at < depth; ++at)
        score = job.round(score + q[row * depth + at] * k[key * depth + at]);
      score = job.round(score * scale);
      const double earlier = std::exchange(largest, std::max(largest, score));
      const double decay = job.round(std::exp(earlier - largest));
      const double weight = job.round(std::exp(score - largest));
      total = job.round(total * decay + weight);
      for (int64_t at = 0; at < width; ++at)
        out[to_size(at)] =
            job.round(out[to_size(at)] * decay + round_to(type, weight) * v[key * width + at]);
    }
    if (keys > 0 || job.fault == Fault::keyless_nan) {
      for (double& value : out) value /= total;
    }
    result.stats[row] = largest + job.round(std::log(total));
  }
  return result;
}

}  // namespace dnnfuzz::standin

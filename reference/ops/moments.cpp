#include "reference/ops/moments.h"

#include <numeric>

namespace dnnfuzz {

Moments::Moments(const Numbers& x, const Bounded& epsilon, bool is_centred, Extents counts)
    : is_centred_(is_centred),
      counts_(std::move(counts)),
      count_(counts_.empty() ? std::ssize(x) : std::reduce(counts_.begin(), counts_.end())) {
  // Welford's method rounds at each step in proportion to the samples, even where a sum is exact.
  Numbers rough;
  for (const Bounded& each : x) rough.push_back(each.rough());
  mean = is_centred ? sum_of(rough) / count_ : epsilon.exactly(0);
  // The error is that of the one-pass form, which is the worst; the value is the two-pass one.
  variance = sum_of(rough, rough) / count_ - mean * mean;
  double squares = 0;
  for (size_t place = 0; place < x.size(); ++place) {
    const double distance = x[place].value - mean.value;
    squares += distance * distance * static_cast<double>(counts_.empty() ? 1 : counts_[place]);
  }
  variance.value = squares / static_cast<double>(count_);
  inverse = inverse_root(variance + epsilon);
}

Bounded Moments::sum_of(const Numbers& terms) const {
  if (counts_.empty()) return sum(terms);
  Total total(*terms.front().rounding);
  for (size_t place = 0; place < terms.size(); ++place) total.add(terms[place], counts_[place]);
  return total.result_in_lanes();
}

Bounded Moments::sum_of(const Numbers& left, const Numbers& right) const {
  if (counts_.empty()) return dot(left, right);
  Numbers terms;
  std::ranges::transform(left, right, std::back_inserter(terms), std::multiplies{});
  return sum_of(terms);
}

Numbers Moments::gradient(const Numbers& normalized, const Numbers& incoming) const {
  const Bounded shift = is_centred_ ? sum_of(incoming) / count_ : mean.exactly(0);
  const Bounded slope = sum_of(incoming, normalized) / count_;
  Numbers result;
  for (size_t place = 0; place < incoming.size(); ++place)
    result.push_back((incoming[place].rough() - shift - normalized[place] * slope) * inverse);
  return result;
}

}  // namespace dnnfuzz

// The sums of a large convolution on `periodic` data, for an epilogue to go on from.
#pragma once

#include <map>

#include "reference/core/data.h"
#include "reference/ops/conv.h"
#include "reference/ops/conv_oracle.h"

namespace dnnfuzz {

/// On `periodic` data, what a tap adds over all channels depends only on where it starts in x's
/// period and in w's. So those sums are tabled once, and an element takes a step for each tap.
class TabledConv {
 public:
  TabledConv(const Conv& conv, bool has_residual)
      : conv_(conv), has_residual_(has_residual), taps_(product(conv.filter)) {
    std::map<Taps, int64_t> known;
    Extents point(conv.rank());
    do {
      auto [start, taps] = taps_of(point);
      const auto [entry, is_new] = known.try_emplace(taps, std::ssize(borders_));
      if (is_new) borders_.push_back(std::move(taps));
      points_.push_back(
          {static_cast<int32_t>(entry->second), static_cast<int32_t>(start % shared_period)});
    } while (advance(point, conv.out));
  }

  [[nodiscard]] int64_t class_of(int64_t index) const {
    const auto [map, border, x_start] = place_of(index);
    const int64_t kind = (border * shared_period + map % shared_period) * shared_period + x_start;
    return has_residual_ ? kind + std::ssize(borders_) * shared_period * shared_period *
                                      (index % shared_period)
                         : kind;
  }

  [[nodiscard]] Bounded convolved(const FormulaIo& io, int64_t index) {
    if (sums_.empty()) fill(io);
    const auto [map, border, x_start] = place_of(index);
    Sum sum;
    for (const auto& [tap, reach] : borders_[to_size(border)]) {
      const int64_t w_start = (map * channels_ * taps_ + tap) % shared_period;
      const Sum& of_tap =
          sums_[to_size(w_start * shared_period + (x_start + reach) % shared_period)];
      sum = {sum.value + of_tap.value, sum.magnitude + of_tap.magnitude};
    }
    const Rounding& rounding = io.rounding();
    return sum_of(sum.value, sum.magnitude, channels_ * taps_ + 1, true, rounding.product_sums(),
                  rounding)
        .widened(rounding.sum_error);
  }

 private:
  /// Those that miss the padding, each with its distance in x from the first of them.
  using Taps = std::vector<std::pair<int64_t, int64_t>>;

  [[nodiscard]] std::pair<int64_t, Taps> taps_of(const Extents& point) const {
    Taps taps;
    Extents tap(conv_.rank());
    int64_t start = 0;
    for (int64_t number = 0; number < taps_; ++number, advance(tap, conv_.filter)) {
      const int64_t place = conv_input_place(conv_, point, tap);
      if (place < 0) continue;
      if (taps.empty()) start = place;
      taps.emplace_back(number, ((place - start) % shared_period + shared_period) % shared_period);
    }
    return {start, taps};
  }

  /// The map, the border, and where the first tap starts in x's period.
  [[nodiscard]] std::array<int64_t, 3> place_of(int64_t index) const {
    const int64_t plane = index / std::ssize(points_);
    const auto [border, start] = points_[to_size(index % std::ssize(points_))];
    const int64_t map = plane % conv_.k;
    const int64_t channel = plane / conv_.k * conv_.c + map / (conv_.k / conv_.groups) * channels_;
    return {map, border, (channel * area_ + start) % shared_period};
  }

  void fill(const FormulaIo& io) {
    std::array<Dense, 2> periods;
    for (int64_t key = 0; key < 2 * shared_period; ++key) {
      periods[0].push_back(io.value_at(conv_x, key % shared_period));
      periods[1].push_back(io.value_at(conv_w, key % shared_period));
    }
    sums_.resize(to_size(shared_period * shared_period));
    for (int64_t channel = 0; channel < std::min(channels_, shared_period); ++channel) {
      const auto times = static_cast<double>(divide_up(channels_ - channel, shared_period));
      const double* x = &periods[0][to_size(channel * area_ % shared_period)];
      const double* w = &periods[1][to_size(channel * taps_ % shared_period)];
      for (int64_t place = 0; Sum & sum : sums_) {
        const double term = times * w[place / shared_period] * x[place % shared_period];
        sum = {sum.value + term, sum.magnitude + std::abs(term)};
        ++place;
      }
    }
  }

  Conv conv_;
  bool has_residual_;
  int64_t taps_;
  int64_t channels_ = conv_.c / conv_.groups;
  int64_t area_ = product(conv_.in);
  std::vector<Taps> borders_;
  std::vector<std::array<int32_t, 2>> points_;  ///< the border, and the start in one map of x
  std::vector<Sum> sums_;
};

}  // namespace dnnfuzz

// Batch normalization: inference, training with running and saved statistics, and the gradients.
#include "reference/ops/families.h"
#include "reference/ops/moments.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

Extents statistic_dims(const Case& subject) {
  const bool is_per_activation = subject.word("mode") == "per_activation";
  return with_leading(
      1, subject.integer("c"),
      is_per_activation ? subject.extents("in") : Extents(subject.spatial_rank(), 1));
}

/// The elements of x that one statistic has. Where they repeat, one stands for all that are alike.
struct Members {
  [[nodiscard]] Numbers read(const FormulaIo& io, size_t tensor) const {
    Numbers numbers;
    for (const int64_t index : indexes) numbers.push_back(io.at(tensor, index));
    return numbers;
  }

  Extents indexes;
  Extents counts;  ///< empty where each stands for itself
};

/// Each statistic has `samples` elements of x, in runs of `run`.
struct Channels {
  Channels(const Case& subject, const Tensors& tensors)
      : count(product(statistic_dims(subject))),
        samples(product(image_dims(subject)) / count),
        run(std::max<int64_t>(1, samples / subject.integer("n"))),
        repeats(has_classes(subject, tensors)) {}

  [[nodiscard]] int64_t index(int64_t channel, int64_t sample) const {
    return (sample / run * count + channel) * run + sample % run;
  }

  [[nodiscard]] int64_t channel_of(int64_t at) const { return at / run % count; }

  [[nodiscard]] Members members(int64_t channel) const {
    Members all;
    if (!repeats) {
      for (int64_t sample = 0; sample < samples; ++sample)
        all.indexes.push_back(index(channel, sample));
      return all;
    }
    // Runs repeat after a period of them, and so do the places in a run.
    const int64_t runs = samples / run;
    Extents place_of_phase(shared_period, -1);
    for (int64_t row = 0; row < std::min(runs, shared_period); ++row) {
      const int64_t start = index(channel, row * run);
      const int64_t rows = divide_up(runs - row, shared_period);
      for (int64_t at = 0; at < std::min(run, shared_period); ++at) {
        int64_t& place = place_of_phase[to_size((start + at) % shared_period)];
        if (place < 0) {
          place = std::ssize(all.indexes);
          all.indexes.push_back(start + at);
          all.counts.push_back(0);
        }
        all.counts[to_size(place)] += rows * divide_up(run - at, shared_period);
      }
    }
    return all;
  }

  [[nodiscard]] double work_for_each(double of_sample) const {
    return of_sample *
           static_cast<double>(repeats ? std::min(samples, 16 * shared_period) : samples);
  }

  /// A channel's data starts where that of the channel a period before it does.
  [[nodiscard]] Formula with_classes(Formula formula, const Tensors& tensors) const {
    std::vector<char> is_statistic;
    for (const Tensor& tensor : tensors) is_statistic.push_back(tensor.is_statistic ? 1 : 0);
    formula.classes_of = [*this, is_statistic](size_t tensor) {
      if (is_statistic[tensor] != 0) return classes_by_index(shared_period);
      return classes_by_phases({samples / run, count, run}, {0, 1, 0});
    };
    return formula;
  }

  [[nodiscard]] Formula formula(const Tensors& tensors,
                                decltype(Formula::evaluate) evaluate) const {
    return with_classes({count, work_for_each(16),
                         [*this, tensors](size_t tensor, int64_t at) {
                           return tensors[tensor].is_statistic ? at : channel_of(at);
                         },
                         std::move(evaluate)},
                        tensors);
  }

  int64_t count;
  int64_t samples;
  int64_t run;
  bool repeats;
};

Formula infer(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, scale, bias, mean, spread, y };
  const Channels channels(subject, tensors);
  const double epsilon = subject.real("epsilon");
  const bool has_variance = subject.is_legacy();
  return channels.with_classes(
      by_element(tensors[y], 10,
                 [=](const FormulaIo& io, int64_t index) {
                   const auto of_channel = [&](size_t tensor) {
                     return io.at(tensor, channels.channel_of(index)).rough();
                   };
                   const Bounded inverse =
                       has_variance ? inverse_root(of_channel(spread) + io.parameter(epsilon))
                                    : of_channel(spread);
                   io.blend(
                       y, index,
                       (io.at(x, index).rough() - of_channel(mean)) * inverse * of_channel(scale) +
                           of_channel(bias));
                 }),
      tensors);
}

/// What the Ex calls do after they normalize.
struct Fused {
  Fused(const Case& subject, const Tensors& tensors)
      : has_relu(subject.is_set("fuse")),
        z(find_tensor(tensors, "z")),
        flushed(precision_of(tensors.front().type).smallest_normal) {}

  [[nodiscard]] Bounded sum(const FormulaIo& io, const Bounded& normalized, int64_t index) const {
    return z ? io.stored(normalized) + io.at(*z, index) : normalized;
  }
  [[nodiscard]] Bounded value(const Bounded& sum) const {
    return has_relu ? larger(sum, sum.exactly(0)) : sum;
  }
  /// An engine may tell the side of the ReLU from the sum, or from y as it was stored.
  [[nodiscard]] Bounded gradient(const FormulaIo& io, const Bounded& sum, const Bounded& dy) const {
    return has_relu ? by_side(io.stored(sum).widened(flushed), 0, io.exactly(0), dy) : dy;
  }

  bool has_relu;
  std::optional<size_t> z;
  double flushed;
};

Formula train(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, scale, bias, y };
  const Channels channels(subject, tensors);
  const Fused fused(subject, tensors);
  const auto saved = find_tensor(tensors, "mean");
  const auto running = find_tensor(tensors, "running_mean");
  return channels.formula(
      tensors, [=, epsilon = subject.real("epsilon"), factor = subject.real("momentum")](
                   const FormulaIo& io, int64_t channel) {
        const Members members = channels.members(channel);
        const Numbers samples = members.read(io, x);
        const Moments moments(samples, io.parameter(epsilon), true, members.counts);
        for (size_t place = 0; place < samples.size(); ++place) {
          const int64_t index = members.indexes[place];
          const Bounded normalized = moments.normalized(samples[place]) * io.at(scale, channel) +
                                     io.at(bias, channel).rough();
          io.blend(y, index, fused.value(fused.sum(io, normalized, index)));
        }
        if (saved) {
          io.put(*saved, channel, moments.mean);
          io.put(*saved + 1, channel, moments.inverse);
        }
        const auto update = [&](size_t tensor, const Bounded& latest) {
          const Bounded share = io.parameter(factor);
          io.put(tensor, channel,
                 (io.exactly(1).rough() - share) * io.at(tensor, channel) + share * latest);
        };
        if (!running) return;
        update(*running, moments.mean);
        // The running variance is unbiased, and so has no meaning for a single sample.
        update(*running + 1, moments.variance * io.exactly(static_cast<double>(channels.samples)) /
                                 (channels.samples - 1));
      });
}

/// Plain sums, in a tenth of the time that bounded ones take. Drawn values are small enough for one
/// pass.
void put_moments(const Channels& channels, const FormulaIo& io, int64_t channel, double epsilon,
                 size_t saved) {
  double total = 0;
  double squares = 0;
  const Members members = channels.members(channel);
  for (size_t place = 0; place < members.indexes.size(); ++place) {
    const double value = io.value_at(0, members.indexes[place]);
    const auto times = static_cast<double>(members.counts.empty() ? 1 : members.counts[place]);
    total += times * value;
    squares += times * value * value;
  }
  const auto count = static_cast<double>(channels.samples);
  const double mean = total / count;
  io.put(saved, channel, io.exactly(mean));
  io.put(saved + 1, channel, io.exactly(1 / std::sqrt(squares / count - mean * mean + epsilon)));
}

Formula batch_norm_gradient(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, dy, scale, dx, dscale, dbias };
  const Channels channels(subject, tensors);
  const auto saved = find_tensor(tensors, "mean");
  const double epsilon = subject.real("epsilon");
  const Fused fused(subject, tensors);
  const auto bias = find_tensor(tensors, "bias");
  const auto y = find_tensor(tensors, "y");
  const auto dz = find_tensor(tensors, "dz");
  Formula formula = channels.formula(tensors, [=](const FormulaIo& io, int64_t channel) {
    const Members members = channels.members(channel);
    Numbers samples = members.read(io, x);
    Numbers incoming = members.read(io, dy);
    const Moments moments(samples, io.parameter(epsilon), true, members.counts);
    if (saved) {
      io.put(*saved, channel, moments.mean);
      io.put(*saved + 1, channel, moments.inverse);
    }
    for (Bounded& sample : samples) sample = moments.normalized(sample);
    for (size_t place = 0; y && place < samples.size(); ++place) {
      const int64_t index = members.indexes[place];
      const Bounded sum = fused.sum(
          io, samples[place] * io.at(scale, channel) + io.at(bias.value(), channel).rough(), index);
      io.put(*y, index, fused.value(sum));
      incoming[place] = fused.gradient(io, sum, incoming[place]);
      if (dz) io.put(*dz, index, incoming[place]);
      // On an H100, the fused kernel's sum of whole numbers is off in its last bits.
      incoming[place] = incoming[place].rough();
    }
    const Numbers gradient = moments.gradient(samples, incoming);
    for (size_t place = 0; place < samples.size(); ++place)
      io.blend(dx, members.indexes[place], gradient[place] * io.at(scale, channel));
    io.blend(dscale, channel, moments.sum_of(incoming, samples));
    io.blend(dbias, channel, moments.sum_of(incoming));
  });
  formula.forward = {channels.count, channels.work_for_each(2),
                     [=](const FormulaIo& io, int64_t channel) {
                       put_moments(channels, io, channel, epsilon, *saved);
                     }};
  return formula;
}

const Checks& batch_norm_rules() {
  static const Checks rows{
      {{"batchnorm.epsilon-not-negative", Api::legacy, Demand::illegal, Allowed::bad_param,
        Tier::plan, "cudnn_ops.h: CUDNN_BN_MIN_EPSILON"},
       [](const Shapes& shapes) { return shapes.subject.real("epsilon") < 0; }},
      {{"batchnorm.persistent-range", Api::legacy, Demand::excluded, Allowed::either, Tier::plan,
        "API reference, cudnnBatchNormMode_t: in NCHW, the persistent mode may overflow on very "
        "large values"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.word("mode") == "persistent" && subject.word("layout") == "nchw" &&
                subject.word("data") == "special" && subject.op().name() != "batchnorm.infer";
       }},
      {{"batchnorm.graph-is-spatial", Api::graph, Demand::inexpressible, Allowed::either,
        Tier::descriptor, "cudnn_graph.h: CUDNN_BATCH_NORM has no modes"},
       [](const Shapes& shapes) { return shapes.subject.is_set("mode"); }},
      {{"batchnorm.graph-saves-statistics", Api::graph, Demand::limit, Allowed::either, Tier::plan,
        "frontend guide, normalization: the mean and inverse deviation are not optional"},
       [](const Shapes& shapes) {
         return shapes.subject.has("saved") && !shapes.subject.flag("saved");
       }},
  };
  return rows;
}

const Checks& ex_rules() {
  static const Checks rows{
      {{"batchnorm.fuses-through-ex", Api::both, Demand::inexpressible, Allowed::either,
        Tier::descriptor,
        "cudnn_ops.h: only the legacy Ex calls fuse, and no document says how they then blend"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         if (!subject.flag("ex")) return subject.is_set("fuse");
         return !subject.is_legacy() ||
                (subject.is_set("fuse") && (subject.is_set("alpha") || subject.is_set("beta")));
       }},
      {{"batchnorm.fuses-half-channels-last", Api::legacy, Demand::limit, Allowed::either,
        Tier::plan,
        "API reference, cudnnBatchNormalizationForwardTrainingEx: the fused forms take persistent "
        "mode, f16 in NHWC, channels in fours and saved statistics"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.is_set("fuse") &&
                (subject.word("mode") != "persistent" || subject.word("type") != "f16" ||
                 subject.word("layout") != "nhwc" || subject.integer("c") % 4 != 0 ||
                 subject.spatial_rank() > 2 || !subject.flag("saved") ||
                 std::ranges::any_of(shapes.tensors, [](const Tensor& tensor) {
                   return tensor.pointer_alignment() < 16;
                 }));
       }},
  };
  return rows;
}

Fields ex_fields() {
  Field ex = flag_field("ex");
  ex.derive = [](const Case& subject) { return int64_t{subject.word("fuse") == "none" ? 0 : 1}; };
  return {word_field("fuse", {"none", "relu", "add_relu"}), ex};
}

bool adds(const Case& subject) { return subject.word("fuse") == "add_relu"; }

Operand of_channel(const char* name, Domain domain = Domain::any) {
  return input(name, statistic_dims, domain).statistic();
}

Operand for_channel(const char* name, Prior prior) {
  return output(name, statistic_dims, prior).statistic();
}

}  // namespace

Family batch_norm_ops() {
  const Meanings meanings{
      {"mode", "cuDNN's batch norm mode"},
      {"saved", "the mean and inverse deviation are saved for the gradient"},
      {"running", "it updates running statistics"},
      {"momentum", "the weight of the new statistics in the running ones"},
      {"ex", "the legacy Ex calls, which PyTorch trains with; on by default with fuse"},
      {"fuse",
       "their ReLU, or sum with z and ReLU; cuDNN fuses only f16 in NHWC, persistent, with "
       "channels in fours"}};
  const Fields fields = leading_fields(false) + image_fields() +
                        Fields{word_field("mode", {"spatial", "persistent", "per_activation"}),
                               real_field("epsilon", 1e-5)};
  const std::vector<const Checks*> checks{&batch_norm_rules(), &one_layout_rules(), &norm_rules()};
  std::vector<const Checks*> ex_checks = checks;
  ex_checks.push_back(&ex_rules());
  const Operand x = image_input("x");
  const Operand z = input("z", image_dims).when(adds);
  return {
      // A fusion takes no function of a broadcast tensor, so the graph is given the inverse.
      define({"batchnorm.infer",
              fields,
              {x, of_channel("scale", Domain::nonzero), of_channel("bias"), of_channel("mean"),
               of_channel("variance", Domain::positive).when(&Case::is_legacy),
               of_channel("inverse", Domain::positive).when(std::not_fn(&Case::is_legacy)),
               image_output("y")},
              checks,
              infer},
             {.title = "inference batch norm",
              .meanings = meanings,
              .kind = LayerKind::batch_norm,
              .withheld_type = "bf16"}),
      // From here on the samples affect each other, so no output has a batch axis.
      define({"batchnorm.train",
              fields +
                  Fields{flag_field("saved", true), flag_field("running"),
                         real_field("momentum", 0.1)} +
                  ex_fields(),
              {x, of_channel("scale", Domain::nonzero), of_channel("bias"), output("y", image_dims),
               for_channel("mean", Prior::never).when("saved"),
               for_channel("inverse", Prior::never).when("saved"),
               for_channel("running_mean", Prior::always).when("running"),
               for_channel("running_variance", Prior::always).when("running"), z},
              ex_checks,
              train},
             {.title = "training batch norm",
              .spellings = {{"", "batchnorm batchnorm.fwd batchnorm2d batchnorm3d batch_norm bn"}},
              .meanings = meanings,
              .kind = LayerKind::batch_norm,
              .withheld_type = "bf16"}),
      // The Ex gradient reads the reserve space of a forward call, so it makes that call first.
      define(
          {"batchnorm.bwd",
           fields + Fields{flag_field("saved", true)} + ex_fields(),
           {x, input("dy", image_dims), of_channel("scale", Domain::nonzero),
            output("dx", image_dims), for_channel("dscale", Prior::by_beta),
            for_channel("dbias", Prior::by_beta), of_channel("mean", Domain::derived).when("saved"),
            of_channel("inverse", Domain::derived).when("saved"), of_channel("bias").when("ex"), z,
            output("y", image_dims, Prior::never).when("ex"),
            output("dz", image_dims, Prior::never).when(adds)},
           ex_checks,
           batch_norm_gradient},
          {.title = "backward batch norm",
           .meanings = meanings,
           .kind = LayerKind::batch_norm,
           .is_gradient = true,
           .withheld_type = "bf16"}),
  };
}

}  // namespace dnnfuzz

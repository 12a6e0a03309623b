// The CTC loss of Graves et al. (2006) and its gradient, from scores before the softmax. Class 0 is
// the blank.
#include "reference/ops/families.h"
#include "reference/ops/sequences.h"

namespace dnnfuzz {
namespace {

enum : uint8_t { activations, cost, gradient, labels, label_lengths, lengths };

constexpr double impossible = -std::numeric_limits<double>::infinity();
constexpr int64_t label_period = 251;
/// Past this a score's exponential is no float.
constexpr double largest_score = 80;

using Table = std::vector<Dense>;  ///< by step

double log_sum(double left, double right) {
  const auto [low, high] = std::minmax(left, right);
  return low == impossible ? high : high + std::log1p(std::exp(low - high));
}

/// For each step and state, the logarithm of the weight of the paths that arrive there, before that
/// step's own probability.
Table arrivals(const Table& logs, const Extents& states) {
  Table table(logs.size(), Dense(states.size(), impossible));
  std::fill_n(table.front().begin(), std::min<size_t>(2, states.size()), 0);
  for (size_t step = 1; step < logs.size(); ++step) {
    for (size_t state = 0; state < states.size(); ++state) {
      const bool may_skip = state >= 2 && states[state] != states[state - 2];
      for (size_t back = 0; back <= std::min<size_t>(state, may_skip ? 2 : 1); ++back) {
        table[step][state] =
            log_sum(table[step][state],
                    table[step - 1][state - back] + logs[step - 1][to_size(states[state - back])]);
      }
    }
  }
  return table;
}

template <class List>
List reversed(List list) {
  std::ranges::reverse(list);
  return list;
}

class Utterance {
 public:
  Utterance(const FormulaIo& io, const Case& subject, int64_t sample)
      : io_(io), sample_(sample), batch_(subject.integer("n")), classes_(subject.integer("c")) {
    const int64_t first = repeating_sum(subject.extents("label_lengths"), sample);
    const auto count = static_cast<int64_t>(io.value_at(label_lengths, sample));
    for (int64_t label = 0; label < count; ++label)
      states_.insert(states_.end(), {static_cast<int64_t>(io.value_at(labels, first + label)), 0});
    for (int64_t step = 0; step < static_cast<int64_t>(io.value_at(lengths, sample)); ++step)
      logs_.push_back(log_softmax(step));
  }

  void evaluate() const {
    const Table before = arrivals(logs_, states_);
    const Table after = reversed(arrivals(reversed(logs_), reversed(states_)));
    const auto through = [&](size_t step, size_t state) {
      return before[step][state] + logs_[step][to_size(states_[state])] +
             after[step][states_.size() - 1 - state];
    };
    double all = impossible;
    for (size_t state = 0; state < states_.size(); ++state) all = log_sum(all, through(0, state));
    // Where the labels do not fit the steps, the gradient is zero and no document names the cost.
    const bool fits = all != impossible;
    const double error = log_error(-all);
    io_.put(cost, sample_, fits ? bounded(-all, error) : io_.exactly(0).unknown());
    for (size_t step = 0; step < logs_.size(); ++step) {
      Dense shares(to_size(classes_));
      for (size_t state = 0; fits && state < states_.size(); ++state)
        shares[to_size(states_[state])] += std::exp(through(step, state) - all);
      for (size_t label = 0; label < shares.size(); ++label) {
        const double probability = std::exp(logs_[step][label]);
        io_.put(gradient, index_of(static_cast<int64_t>(step)) + static_cast<int64_t>(label),
                fits ? bounded(probability - shares[label],
                               (probability + shares[label]) * std::expm1(3 * error) + error / 64)
                     : bounded(0, 0));
      }
    }
  }

 private:
  [[nodiscard]] int64_t index_of(int64_t step) const {
    return (step * batch_ + sample_) * classes_;
  }

  Dense log_softmax(int64_t step) {
    Dense scores;
    double total = impossible;
    for (int64_t label = 0; label < classes_; ++label) {
      const double score = scores.emplace_back(io_.value_at(activations, index_of(step) + label));
      largest_ = std::isfinite(score) ? std::max(largest_, std::abs(score)) : 2 * largest_score;
      total = log_sum(total, score);
    }
    for (double& score : scores) score -= total;
    return scores;
  }

  /// Of a path's logarithm. At each step it takes the error of a softmax, and a few roundings of
  /// its own size, which the cost bounds but for the number of paths.
  [[nodiscard]] double log_error(double loss) const {
    const auto steps = static_cast<double>(logs_.size());
    return steps * io_.rounding().accumulator.step() *
           (4 * (std::abs(loss) + steps) + 8 * largest_ + static_cast<double>(classes_) + 64);
  }

  [[nodiscard]] Bounded bounded(double value, double error) const {
    return largest_ > largest_score ? io_.exactly(value).unknown()
                                    : io_.exactly(value).widened(error);
  }

  const FormulaIo& io_;
  int64_t sample_;
  int64_t batch_;
  int64_t classes_;
  Extents states_{0};  ///< the labels, with a blank round each
  Table logs_;
  double largest_ = 0;
};

int64_t longest_label(const Case& subject) {
  return std::ranges::max(listed_for_batch(subject, "label_lengths"));
}

Formula loss(const Case& subject, const Tensors& /*tensors*/) {
  const int64_t batch = subject.integer("n");
  const int64_t classes = subject.integer("c");
  return {
      batch,
      static_cast<double>(subject.integer("steps")) *
          (12 * static_cast<double>(classes) + 60 * static_cast<double>(longest_label(subject))),
      [=](size_t output, int64_t index) {
        return output == cost ? index : index / classes % batch;
      },
      [subject](const FormulaIo& io, int64_t sample) {
        Utterance(io, subject, sample).evaluate();
      }};
}

Tensor list_tensor(const std::string& name, int64_t count, const Extents& values) {
  Tensor tensor = auxiliary(name, ElementType::i32, {count, 1, 1});
  for (const int64_t value : values) tensor.given.push_back(static_cast<double>(value));
  return tensor;
}

/// A label often repeats the one before it, since a blank must then part the two.
Extents drawn_labels(const Case& subject, int64_t count) {
  const uint64_t choices = to_size(std::max<int64_t>(2, subject.integer("c")) - 1);
  uint64_t noise = to_size(subject.integer("seed"));
  Extents all;
  while (std::ssize(all) < std::min(count, label_period)) {
    const bool repeats = (noise = scramble(noise)) % 5 == 0 && !all.empty();
    all.push_back(repeats ? all.back() : static_cast<int64_t>(1 + (noise >> 8U) % choices));
  }
  return all;
}

void add_tensors(const Case& subject, Tensors& tensors) {
  const int64_t batch = subject.integer("n");
  const Extents dims{subject.integer("steps"), batch, subject.integer("c")};
  const int64_t count =
      std::max<int64_t>(1, repeating_sum(subject.extents("label_lengths"), batch));
  tensors = {plain_tensor(subject, "x", dims),
             plain_tensor(subject, "cost", {batch, 1, 1}, Role::output),
             plain_tensor(subject, "dx", dims, Role::output),
             list_tensor("labels", count, drawn_labels(subject, count)),
             list_tensor("label_lengths", batch, listed_for_batch(subject, "label_lengths")),
             list_tensor("lengths", batch, listed_for_batch(subject, "lengths"))};
  tensors[gradient].has_gaps = true;
}

const Checks& ctc_rules() {
  static const Checks rows{
      {{"ctc.f32", Api::legacy, Demand::inexpressible, Allowed::either, Tier::descriptor,
        "API reference, cudnnCTCLoss: float only, and no document gives the costs another type"},
       [](const Shapes& shapes) { return shapes.subject.word("type") != "f32"; }},
      {{"ctc.lengths-mean-something", Api::legacy, Demand::inexpressible, Allowed::either,
        Tier::descriptor,
        "API reference, cudnnCTCLoss_v8: lengths on the device cannot be checked, and a label "
        "needs a class beside the blank"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         const Extents steps = listed_for_batch(subject, "lengths");
         return (subject.is_set("lengths") &&
                 (any_below(steps, 1) || std::ranges::max(steps) > subject.integer("steps"))) ||
                any_below(listed_for_batch(subject, "label_lengths"), 0) ||
                (subject.integer("c") == 1 && longest_label(subject) > 0);
       }},
      {{"ctc.a-class-beside-the-blank", Api::legacy, Demand::limit, Allowed::either, Tier::plan,
        "9.19 on an H100 refuses an alphabet that holds the blank alone"},
       [](const Shapes& shapes) { return shapes.subject.integer("c") == 1; }},
      {{"ctc.short-labels", Api::legacy, Demand::limit, Allowed::either, Tier::plan,
        "API reference, cudnnGetCTCLossWorkspaceSize: labels below 256, or 2048 for the "
        "non-deterministic algorithm; PyTorch gives none that is longer than its input"},
       [](const Shapes& shapes) {
         return longest_label(shapes.subject) >
                std::min<int64_t>(255,
                                  std::ranges::min(listed_for_batch(shapes.subject, "lengths")));
       }},
  };
  return rows;
}

}  // namespace

Family ctc_ops() {
  const auto give_labels = [](Case& subject) {
    if (subject.integer("c") > 1)
      subject.set("label_lengths", Extents{divide_up(subject.integer("steps"), 3)});
  };
  return {define(
      {.name = "ctc",
       .fields = leading_fields(false, {"legacy"}, {"tnc"}) + sequence_fields() +
                 Fields{{"label_lengths", FieldKind::list, Extents{0}}, flag_field("on_device")},
       .operands = {},
       .rules = {&ctc_rules()},
       .formula = loss,
       .adjust = add_tensors,
       .joint_shrinks = sequence_shrinks,
       .blends = false},
      {.title = "CTC loss",
       .spellings = {{"", "ctc_loss ctcloss"}},
       .meanings = {{"c", "classes, of which class 0 is the blank"},
                    {"label_lengths", "each sample's count of labels; the list repeats"},
                    {"on_device", "labels and lengths lie on the device"}},
       .sizes = {"n", "c", "steps"},
       .make_legal = give_labels,
       .opening_types = {"f32"}})};
}

}  // namespace dnnfuzz

// The reference of an op that is written as a formula. Its bounds come from evaluating the formula
// in an engine's own arithmetic, so the oracle speaks first, once for each kind of arithmetic.
#include <set>

#include "reference/onednn/onednn.h"
#include "suites/harness/execute/reference.h"

namespace dnnfuzz {
namespace {

constexpr int64_t whole_element_limit = int64_t{8} << 20;

class FormulaReference : public Reference {
 public:
  FormulaReference(const ExecutionContext& context, const Case& subject, const Tensors& tensors,
                   const Data& data)
      : context_(context),
        subject_(subject),
        tensors_(tensors),
        data_(data),
        read_(make_reader(tensors, data)),
        formula_(*subject.op().oracle()->formula(subject)),
        work_limit_(formula_work_limit * static_cast<double>(context.settings.reference_scale())),
        samples_(tensors.size()) {
    if (data.lacks_forward_pass)
      throw Skipped{"the forward pass behind its inputs is too large for the reference"};
    if (formula_.group_work > work_limit_)
      throw Skipped{"one output element sums too many terms for the reference"};
    is_sampled_ =
        formula_.work() > work_limit_ || std::ranges::any_of(tensors, [](const Tensor& tensor) {
          return tensor.role == Role::output && tensor.elements() > whole_element_limit;
        });
    for (size_t place = 0; is_sampled_ && place < tensors.size(); ++place) {
      if (tensors[place].role == Role::output) sample(place);
    }
  }

  [[nodiscard]] const std::vector<Extents>& samples() const override { return samples_; }

  const Expected& expected(size_t output, const Numerics& numerics) override {
    const Key key{numerics.operand.digits, numerics.accumulator.digits, numerics.transform,
                  numerics.propagates_nan};
    if (!answers_.contains(key)) answers_[key] = compute(numerics);
    return answers_[key][output];
  }

  [[nodiscard]] Due due_at(size_t output, int64_t index, const Numerics& numerics) const override {
    Due due;
    const Rounding rounding = rounding_of(subject_, data_, numerics);
    const FormulaIo io(subject_, tensors_, read_, rounding,
                       [&](size_t place, int64_t at, const Bounded& number) {
                         if (place == output && at == index) due = due_of(number);
                       });
    formula_.evaluate(io, formula_.group_of(output, index));
    return due;
  }

  std::optional<Expected> second_opinion(size_t output, const Numerics& numerics) override {
    if (is_sampled_ || !may_consult_onednn(context_, tensors_, data_)) return std::nullopt;
    std::vector<Dense> values(tensors_.size());
    for (size_t place = 0; place < tensors_.size(); ++place) {
      for (int64_t index = 0;
           !data_.contents[place].values.empty() && index < tensors_[place].elements(); ++index)
        values[place].push_back(read_(place, index));
    }
    context_.calls.observer().consult_reference(true);
    const bool has_answer = evaluate_with_onednn(subject_, values);
    context_.calls.observer().consult_reference(false);
    if (!has_answer) return std::nullopt;
    Expected opinion = expected(output, numerics);
    for (size_t index = 0; index < opinion.elements.size(); ++index)
      opinion.elements[index].sum.value = values[output][index];
    return opinion;
  }

 private:
  using Key = std::tuple<int, int, Transform, bool>;

  static Due due_of(const Bounded& number) {
    return {.sum = {number.value}, .error = number.error};
  }

  /// Counts from the end, where a tile's remainder and an overflowing index show.
  void sample(size_t output) {
    const Extents all = choose_samples(tensors_[output], 1024);
    const auto affordable = static_cast<int64_t>(work_limit_ / formula_.group_work);
    const int64_t gap = divide_up(std::ssize(all), affordable);
    for (int64_t place = (std::ssize(all) - 1) % gap; place < std::ssize(all); place += gap)
      samples_[output].push_back(all[to_size(place)]);
  }

  [[nodiscard]] std::vector<Expected> compute(const Numerics& numerics) const {
    std::vector<Expected> answer(tensors_.size());
    std::set<int64_t> groups;
    for (size_t place = 0; place < tensors_.size(); ++place) {
      if (tensors_[place].role != Role::output) continue;
      answer[place] = {samples_[place],
                       std::vector<Due>(is_sampled_ ? samples_[place].size()
                                                    : to_size(tensors_[place].elements()))};
      for (const int64_t index : samples_[place]) groups.insert(formula_.group_of(place, index));
    }
    const Rounding rounding = rounding_of(subject_, data_, numerics);
    const FormulaIo io(
        subject_, tensors_, read_, rounding,
        [&](size_t place, int64_t index, const Bounded& number) {
          if (tensors_[place].role != Role::output) return;
          const Extents& wanted = samples_[place];
          const auto found = std::ranges::lower_bound(wanted, index);
          if (!is_sampled_ || (found != wanted.end() && *found == index))
            answer[place].elements[to_size(is_sampled_ ? found - wanted.begin() : index)] =
                due_of(number);
        });
    if (!is_sampled_) formula_.evaluate_all(io);
    for (const int64_t group : groups) formula_.evaluate(io, group);
    return answer;
  }

  ExecutionContext context_;
  const Case& subject_;
  const Tensors& tensors_;
  const Data& data_;
  ElementReader read_;
  Formula formula_;
  double work_limit_;
  bool is_sampled_ = false;
  std::vector<Extents> samples_;
  std::map<Key, std::vector<Expected>> answers_;
};

}  // namespace

std::unique_ptr<Reference> make_formula_reference(const ExecutionContext& context,
                                                  const Case& subject, const Tensors& tensors,
                                                  const Data& data) {
  return std::make_unique<FormulaReference>(context, subject, tensors, data);
}

}  // namespace dnnfuzz

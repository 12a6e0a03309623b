// The reference of a sum of products. It works once, on a thread of its own while the device works.
// oneDNN answers where it can; the oracle answers the rest and has the last word.
#include <cmath>
#include <future>

#include "reference/onednn/onednn.h"
#include "suites/harness/execute/reference.h"

namespace dnnfuzz {
namespace {

/// Up to here the whole result takes the oracle about a second, and the host some 300 MB.
constexpr double whole_work_limit = 2e9;
constexpr int64_t whole_element_limit = int64_t{8} << 20;

/// Terms that the sampled elements may add up to, and that one of them may have.
constexpr int64_t sampled_terms = 20'000'000;
constexpr int64_t term_limit = int64_t{1} << 22;

bool is_too_large_to_check_whole(const Case& subject, const Tensors& tensors) {
  int64_t elements = 0;
  for (const Tensor& tensor : tensors) elements = saturating_add(elements, tensor.elements());
  return elements > whole_element_limit || subject.op().oracle()->work(subject) > whole_work_limit;
}

class SumReference : public Reference {
 public:
  SumReference(const ExecutionContext& context, const Case& subject, const Tensors& tensors,
               const Data& data);

  [[nodiscard]] const std::vector<Extents>& samples() const override { return samples_; }
  const Expected& expected(size_t output, const Numerics& /*numerics*/) override;
  [[nodiscard]] Due due_at(size_t output, int64_t index,
                           const Numerics& /*numerics*/) const override;
  bool arbitrate() override;

 private:
  void compute(bool tries_onednn);
  void compute_whole(bool tries_onednn);
  [[nodiscard]] double prior_at(size_t output, int64_t index) const;

  const Case& subject_;
  const Tensors& tensors_;
  const Data& data_;
  CallObserver& observer_;
  ElementReader read_;
  bool is_sampled_;
  bool is_from_onednn_ = false;
  std::vector<Extents> samples_;
  std::vector<Expected> expected_;
  std::future<void> pending_;  ///< last, so that it is waited for before the rest is destroyed
};

SumReference::SumReference(const ExecutionContext& context, const Case& subject,
                           const Tensors& tensors, const Data& data)
    : subject_(subject),
      tensors_(tensors),
      data_(data),
      observer_(context.calls.observer()),
      read_(make_reader(tensors, data)),
      is_sampled_(is_too_large_to_check_whole(subject, tensors)),
      samples_(tensors.size()),
      expected_(tensors.size()) {
  const int64_t terms = subject.op().oracle()->terms(subject);
  if (is_sampled_ && terms > term_limit * context.settings.reference_scale())
    throw Skipped{"one output element sums too many terms for the reference"};
  for (size_t place = 0; is_sampled_ && place < tensors.size(); ++place) {
    if (tensors[place].role == Role::output)
      samples_[place] =
          choose_samples(tensors[place], std::min<int64_t>(1024, sampled_terms / terms));
  }
  const bool tries_onednn = may_consult_onednn(context, tensors, data);
  pending_ = std::async(std::launch::async, [this, tries_onednn] { compute(tries_onednn); });
}

const Expected& SumReference::expected(size_t output, const Numerics& /*numerics*/) {
  if (pending_.valid()) pending_.get();
  return expected_[output];
}

bool SumReference::arbitrate() {
  if (!is_from_onednn_) return false;
  compute(false);
  return true;
}

double SumReference::prior_at(size_t output, int64_t index) const {
  return data_.contents[output].values.empty() ? 0 : read_(output, index);
}

Due SumReference::due_at(size_t output, int64_t index, const Numerics& /*numerics*/) const {
  return {subject_.op().oracle()->evaluate_at(subject_, read_, output, index),
          prior_at(output, index)};
}

void SumReference::compute(bool tries_onednn) {
  if (!is_sampled_) {
    compute_whole(tries_onednn);
    return;
  }
  for (size_t place = 0; place < tensors_.size(); ++place) {
    expected_[place].samples = samples_[place];
    for (const int64_t index : samples_[place])
      expected_[place].elements.push_back(due_at(place, index, {}));
  }
}

/// The op is linear in each input, so running it on magnitudes gives the sums of magnitudes.
void SumReference::compute_whole(bool tries_onednn) {
  std::vector<Dense> values(tensors_.size());
  std::vector<Dense> magnitudes(tensors_.size());
  for (size_t place = 0; place < tensors_.size(); ++place) {
    for (int64_t index = 0;
         tensors_[place].role == Role::input && index < tensors_[place].elements(); ++index) {
      values[place].push_back(read_(place, index));
      magnitudes[place].push_back(std::abs(values[place].back()));
    }
  }
  observer_.consult_reference(tries_onednn);
  is_from_onednn_ = tries_onednn && evaluate_with_onednn(subject_, values) &&
                    evaluate_with_onednn(subject_, magnitudes);
  observer_.consult_reference(false);
  if (!is_from_onednn_) {
    subject_.op().oracle()->evaluate(subject_, values);
    subject_.op().oracle()->evaluate(subject_, magnitudes);
  }
  for (size_t place = 0; place < tensors_.size(); ++place) {
    expected_[place].elements.clear();
    for (size_t index = 0; tensors_[place].role == Role::output && index < values[place].size();
         ++index) {
      expected_[place].elements.push_back({{values[place][index], magnitudes[place][index]},
                                           prior_at(place, static_cast<int64_t>(index))});
    }
  }
}

}  // namespace

std::unique_ptr<Reference> make_sum_reference(const ExecutionContext& context, const Case& subject,
                                              const Tensors& tensors, const Data& data) {
  return std::make_unique<SumReference>(context, subject, tensors, data);
}

}  // namespace dnnfuzz

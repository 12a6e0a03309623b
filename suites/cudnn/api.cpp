#include "suites/cudnn/api.h"

#include <fmt/core.h>

#include <array>

#include "reference/core/errors.h"

namespace dnnfuzz::cudnn {
namespace {

bool status_mentions(std::string_view status, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return status.find(word) != std::string_view::npos; });
}

StatusKind kind_of(std::string_view status) {
  if (status_mentions(status, {"PREREQUISITE_MISSING", "INCOMPATIBLE_CUDA"}))
    return StatusKind::unavailable;
  if (status_mentions(status, {"ALLOC_FAILED", "ALLOCATION_FAILED"}))
    return StatusKind::out_of_memory;
  if (status_mentions(status, {"NOT_SUPPORTED", "ARCH_MISMATCH"})) return StatusKind::not_supported;
  return status_mentions(status, {"BAD_PARAM", "INVALID_VALUE"}) ? StatusKind::bad_param
                                                                 : StatusKind::failure;
}

}  // namespace

const EnumNames& enum_names() {
#define ENUMERATOR(name) {{typeid(name), name}, #name},
  static const EnumNames names{
#include "cudnn_enumerators.inc"
  };
#undef ENUMERATOR
  return names;
}

cudnnDataType_t data_type(ElementType type) {
  constexpr std::array types{CUDNN_DATA_FLOAT,    CUDNN_DATA_HALF,     CUDNN_DATA_BFLOAT16,
                             CUDNN_DATA_DOUBLE,   CUDNN_DATA_INT8,     CUDNN_DATA_FP8_E4M3,
                             CUDNN_DATA_FP8_E5M2, CUDNN_DATA_FP8_E8M0, CUDNN_DATA_INT32,
                             CUDNN_DATA_INT64};
  return types.at(static_cast<size_t>(type));
}

/// The library keeps its last words until they are read, also those of a call that succeeded, and
/// some refusals have none. An earlier case's words would then pass for this one's reason.
Api::Api(Context& context, Outcome& outcome, bool is_unchecked)
    : context_(context), outcome_(outcome), is_unchecked_(is_unchecked) {
  if (calls().has_library()) last_error();
}

Api::~Api() {
  if (outcome_.has_device_fault) return;  // the process is about to end, and the context is broken
  focus("");
  for (; !cleanups_.empty(); cleanups_.pop_back()) cleanups_.back()();
}

void Api::focus(std::string pin) {
  calls().observer().focus(pin);
  pin_ = std::move(pin);
}

Refusal Api::refusal_of(cudnnStatus_t status, const CallName& name) {
  const auto words_of = [&](const char* function, const std::function<std::string()>& get) {
    return calls().ask(function, [&](CallAnswer& answer) { answer.text = get(); }).text;
  };
  const std::string text = words_of("cudnnGetErrorString", [&] {
    return context_.library.get(NVIDIA_FUNCTION(cudnnGetErrorString))(status);
  });
  const std::string reason = words_of("cudnnGetLastErrorString", [&] { return last_error(); });
  if (status_mentions(text, {"SUBLIBRARY", "STATUS_VERSION_MISMATCH"})) {
    throw EnvironmentError(fmt::format("{} is incomplete or mixes versions: {} gave {}. {}",
                                       context_.library.path(), name.text(), text, reason));
  }
  return {kind_of(text), text, name.text(), reason, calls().last_step(), pin_};
}

std::string Api::last_error() {
  if (context_.version < 90000) return "";
  std::array<char, 512> text{};
  context_.library.get(NVIDIA_FUNCTION(cudnnGetLastErrorString))(text.data(), text.size());
  return std::string(trim(text.data()));
}

void Api::insist(std::optional<Refusal> refusal) {
  if (!refusal) return;
  // A refused launch has computed nothing, so there is no result to go on and check.
  if (!is_unchecked_ || outcome_.tier == Tier::execute) throw Refused{*refusal};
  if (!outcome_.refusal) outcome_.refusal = refusal;
}

void Api::expect_numbers(const CallName& call, std::string_view what, int64_t variable,
                         const Extents& got, const Extents& wanted) {
  if (got == wanted || outcome_.refusal || outcome_.defect) return;
  calls().statement([&] {
    return fmt::format("expect_numbers({}, {}, {{{}}});", cpp_quote(what), mention(variable),
                       join(wanted, ", "));
  });
  outcome_.defect =
      Defect{Verdict::wrong_shape, fmt::format("{} {}", call.text(), what),
             fmt::format("success, with {} {}, expected {}", what, join(got), join(wanted)),
             calls().last_step(), call.text()};
}

}  // namespace dnnfuzz::cudnn

// Calls into a loaded cuDNN. Statuses are known by name, since their numbers changed in version 9.
#pragma once

#include <cudnn.h>

#include "reference/core/target.h"
#include "suites/cudnn/library.h"

namespace dnnfuzz::cudnn {

using Descriptor = Variable<cudnnBackendDescriptor_t>;

const EnumNames& enum_names();

/// An enumerator's name without the affixes that all of its kind share.
template <class Enum>
std::string_view short_name(Enum value, std::string_view prefix, std::string_view suffix = "") {
  const auto found = enum_names().find({typeid(Enum), static_cast<int64_t>(value)});
  if (found == enum_names().end()) return "";
  return found->second.substr(prefix.size(), found->second.size() - prefix.size() - suffix.size());
}

/// Throws Skipped for a name that is newer than the headers of this build.
template <class Enum>
Enum enumerator_named(std::string_view name) {
  for (auto each = enum_names().lower_bound({typeid(Enum), 0}); each != enum_names().end();
       ++each) {
    if (each->second == name) return static_cast<Enum>(each->first.second);
  }
  throw Skipped{"dnnfuzz was built with cuDNN headers that lack " + std::string(name)};
}

cudnnDataType_t data_type(ElementType type);

/// What lasts from case to case in a worker.
struct Context {
  Library& library;
  Calls& calls;
  int64_t version = 0;
  int64_t capability = 0;            ///< as `compute_capability` gives it
  Variable<cudnnHandle_t> handle{};  ///< null without a live GPU
  Descriptor profile{};              ///< null with one
  std::string why_no_compiling{};    ///< with the cure; empty when run-time engines can be built
};

/// The calls of one case. It destroys, last first, the objects that they made.
class Api {
 public:
  Api(Context& context, Outcome& outcome, bool is_unchecked = false);
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  ~Api();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Calls& calls() const { return context_.calls; }
  [[nodiscard]] Outcome& outcome() const { return outcome_; }

  /// For a call that is free to decline.
  template <class Signature, class... Arguments>
  std::optional<Refusal> attempt(const Function<Signature>& function,
                                 const Arguments&... arguments) {
    const cudnnStatus_t status =
        calls().invoke(function.name, context_.library.get(function), arguments...);
    if (status == CUDNN_STATUS_SUCCESS) return std::nullopt;
    return refusal_of(status, function.name);
  }

  /// Throws Refused, unless the case is `unchecked` and has not reached the execute tier.
  template <class Signature, class... Arguments>
  void call(const Function<Signature>& function, const Arguments&... arguments) {
    insist(attempt(function, arguments...));
  }

  void insist(std::optional<Refusal> refusal);

  /// Makes a legacy descriptor.
  template <class Handle>
  Variable<Handle> create(std::string_view type, std::string_view stem,
                          const Function<cudnnStatus_t (*)(Handle*)>& make,
                          const Function<cudnnStatus_t (*)(Handle)>& destroy) {
    auto made = calls().declare<Handle>(type, stem);
    call(make, made.out());
    defer([this, made, destroy] {
      calls().invoke(destroy.name, context_.library.get(destroy), made.read());
    });
    return made;
  }

  void defer(std::function<void()> cleanup) { cleanups_.push_back(std::move(cleanup)); }

  /// Tells the observer, and later refusals, which `field=value` selects the calls that follow.
  void focus(std::string pin);

  /// Notes a wrong shape, unless an earlier call was refused.
  template <class Number>
  void expect_shape(const CallName& call, std::string_view what, const ArrayVariable<Number>& got,
                    const Extents& wanted) {
    expect_numbers(call, what, got.id, Extents(got.value.begin(), got.value.end()), wanted);
  }

 private:
  Refusal refusal_of(cudnnStatus_t status, const CallName& name);
  std::string last_error();
  void expect_numbers(const CallName& call, std::string_view what, int64_t variable,
                      const Extents& got, const Extents& wanted);

  Context& context_;
  Outcome& outcome_;
  bool is_unchecked_;
  std::string pin_;
  std::vector<std::function<void()>> cleanups_;
};

}  // namespace dnnfuzz::cudnn

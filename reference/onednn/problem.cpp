#include "reference/onednn/problem.h"

#include "reference/core/op.h"
#include "reference/onednn/adapter.h"
#include "reference/onednn/pipeline.h"

namespace dnnfuzz::onednn {
namespace {

/// The reference kernels do some ten million multiply-adds a second.
constexpr double reference_kernel_work = 2e6;
constexpr int64_t region_alignment = 256;

/// The way from the caller's buffer to the kernel: through a packed copy of ours where oneDNN
/// cannot express the tensor, then through oneDNN's reorder where the kernel wants another layout.
/// Both lie in the workspace, which the harness guards.
struct Route {
  Layout plain;
  std::optional<int64_t> staged_at{};
  Layout wanted{};
  std::optional<int64_t> reordered_at{};
  Primitive reorder{};
};

struct Kernel {
  ElementType type;
  std::vector<Route> routes;
  int64_t workspace_bytes = 0;
  Primitive primitive{};

  int64_t reserve(int64_t bytes) {
    const int64_t start = round_up(workspace_bytes, region_alignment);
    workspace_bytes = saturating_add(start, bytes);
    return start;
  }
};

class OnednnProblem : public Problem {
 public:
  OnednnProblem(const Case& subject, Calls& calls, Outcome& outcome, Wanted wanted)
      : subject_(subject),
        tensors_(subject.op().tensors(subject)),
        adapter_(conv_adapter(subject, tensors_)),
        session_(calls),
        outcome_(outcome),
        wanted_(wanted) {}

  void describe() override {}

  std::vector<Plan> plan() override {
    std::vector<Plan> plans;
    const ElementType type = tensors_.front().type;
    add_plans(type, plans);
    if (outcome_.engines.empty() && type != ElementType::f32) add_plans(ElementType::f32, plans);
    if (outcome_.engines.empty() && declined_) throw Refused{*declined_};
    if (outcome_.engines.empty()) throw Skipped{"oneDNN has no such implementation for this case"};
    return plans;
  }

 private:
  [[nodiscard]] bool needs_staging(size_t place, ElementType type) const {
    const Tensor& tensor = tensors_[place];
    const bool blends =
        tensor.role == Role::output && (subject_.is_set("alpha") || subject_.is_set("beta"));
    return blends || tensor.type != type || adapter_.operands[place].flipped_axes > 0 ||
           !tensor.is_nested();
  }

  Kernel route_tensors(ElementType type) {
    Kernel kernel{type, {}};
    for (size_t place = 0; place < tensors_.size(); ++place) {
      const Operand& operand = adapter_.operands[place];
      const bool is_staged = needs_staging(place, type);
      Route route{session_.layout(tensors_[place].name, type, operand.dims,
                                  is_staged ? packed_strides(operand.dims) : operand.strides)};
      if (is_staged)
        route.staged_at = kernel.reserve(saturating_multiply(product(operand.dims), size_of(type)));
      kernel.routes.push_back(route);
    }
    return kernel;
  }

  /// Which kernels oneDNN offers depends on the layouts, so it is asked with ours and with its own.
  void add_plans(ElementType type, std::vector<Plan>& plans) {
    const bool is_best_enough = wanted_ == Wanted::best_implementation;
    for (const bool is_free : {true, false}) {
      try {
        const Kernel kernel = route_tensors(type);
        std::vector<Layout> layouts;
        for (size_t place = 0; place < tensors_.size(); ++place) {
          layouts.push_back(is_free
                                ? session_.layout("any", type, adapter_.operands[place].dims, {})
                                : kernel.routes[place].plain);
        }
        for (const Implementation& implementation :
             session_.implementations(adapter_.operation, layouts, {}, is_best_enough)) {
          add_implementation(kernel, implementation,
                             Session::name_of(implementation) + (is_free ? ",any" : ",given"),
                             plans);
          if (is_best_enough && !plans.empty()) return;
        }
      } catch (const Refused& refused) {
        if (refused.refusal.kind != StatusKind::not_supported) throw;
        declined_ = refused.refusal;
      }
    }
  }

  void add_implementation(Kernel kernel, const Implementation& implementation,
                          const std::string& name, std::vector<Plan>& plans) {
    if (!is_worth_building(subject_, name, outcome_)) return;
    CallObserver& observer = session_.calls().observer();
    observer.focus("engine=" + name);
    for (size_t place = 0; place < tensors_.size(); ++place)
      add_reorder(kernel, place, implementation);
    kernel.primitive = session_.primitive(implementation);
    observer.focus("");
    // 16-bit kernels may keep partial sums in the destination.
    const Numerics numerics{precision_of(kernel.type), precision_of(kernel.type)};
    add_plan({.name = name,
              .numerics = numerics,
              .workspace_bytes = kernel.workspace_bytes,
              .bind = [this, kernel](const Bindings& bindings) { return bind(kernel, bindings); }},
             plans, outcome_);
  }

  void add_reorder(Kernel& kernel, size_t place, const Implementation& implementation) {
    Route& route = kernel.routes[place];
    route.wanted = session_.layout_in(implementation, adapter_.operands[place].role);
    if (Session::are_equal(route.plain, route.wanted)) return;
    route.reordered_at = kernel.reserve(Session::bytes_of(route.wanted));
    route.reorder = tensors_[place].role == Role::input
                        ? session_.reorder(route.plain, route.wanted)
                        : session_.reorder(route.wanted, route.plain);
  }

  [[nodiscard]] View callers_view(size_t place, const Bindings& bindings) const {
    const Operand& operand = adapter_.operands[place];
    return View{bindings.tensors[place], tensors_[place].type, operand.strides}.flipped(
        operand.dims, operand.flipped_axes);
  }

  void stage(const Kernel& kernel, Role role, const Bindings& bindings) {
    for (size_t place = 0; place < tensors_.size(); ++place) {
      const std::optional<int64_t> staged_at = kernel.routes[place].staged_at;
      if (tensors_[place].role != role || !staged_at) continue;
      const Extents& dims = adapter_.operands[place].dims;
      const View staged{advanced(bindings.workspace, *staged_at), kernel.type,
                        packed_strides(dims)};
      if (role == Role::input) {
        copy_view(session_.calls(), dims, callers_view(place, bindings), staged);
      } else {
        copy_view(session_.calls(), dims, staged, callers_view(place, bindings),
                  {subject_.real("alpha"), subject_.real("beta")});
      }
    }
  }

  void reorder(const Kernel& kernel, Role role, const std::vector<Memory>& from,
               const std::vector<Memory>& to) {
    for (size_t place = 0; place < tensors_.size(); ++place) {
      if (tensors_[place].role != role || !kernel.routes[place].reordered_at) continue;
      session_.execute(kernel.routes[place].reorder, {{DNNFUZZ_LITERAL(DNNL_ARG_FROM), from[place]},
                                                      {DNNFUZZ_LITERAL(DNNL_ARG_TO), to[place]}});
    }
  }

  Launches bind(const Kernel& kernel, const Bindings& bindings) {
    std::vector<Memory> plain;
    std::vector<Memory> wanted;
    std::vector<Argument> arguments;
    for (size_t place = 0; place < tensors_.size(); ++place) {
      const Route& route = kernel.routes[place];
      const std::string& name = tensors_[place].name;
      plain.push_back(session_.memory(name, route.plain,
                                      route.staged_at
                                          ? advanced(bindings.workspace, *route.staged_at)
                                          : bindings.tensors[place]));
      wanted.push_back(route.reordered_at
                           ? session_.memory(name + "_reordered", route.wanted,
                                             advanced(bindings.workspace, *route.reordered_at))
                           : plain.back());
      arguments.push_back({adapter_.operands[place].role, wanted.back()});
    }
    return {[this, kernel, bindings, plain, wanted, arguments] {
      stage(kernel, Role::input, bindings);
      reorder(kernel, Role::input, plain, wanted);
      session_.execute(kernel.primitive, arguments);
      reorder(kernel, Role::output, wanted, plain);
      stage(kernel, Role::output, bindings);
    }};
  }

  Case subject_;
  Tensors tensors_;
  Adapter adapter_;
  Session session_;
  Outcome& outcome_;
  Wanted wanted_;
  std::optional<Refusal> declined_;
};

}  // namespace

std::unique_ptr<Problem> open_problem(const Case& subject, Calls& calls, Outcome& outcome,
                                      Wanted wanted) {
  if (!serves(subject.op())) throw Skipped{"oneDNN has no " + subject.op().name() + " op"};
  if (const std::string why = why_not_these_types(subject); !why.empty()) throw Skipped{why};
  if (has_pipeline(subject.op())) return open_pipeline(subject, calls, outcome, wanted);
  return std::make_unique<OnednnProblem>(subject, calls, outcome, wanted);
}

std::string why_not_these_types(const Case& subject) {
  const ElementType type = element_type(subject.word("type"));
  if (type == ElementType::f64 || type == ElementType::i8)
    return "oneDNN has no f64 on a CPU, and its i8 sums may saturate";
  const bool is_mixed = std::ranges::any_of(subject.op().tensors(subject), [&](const Tensor& each) {
    return each.is_auxiliary || subject.uses(each.name + ".type");
  });
  return is_fp8(type) || is_mixed ? "the oneDNN reference has no FP8, scales or mixed types" : "";
}

bool serves(const Op& op) { return has_pipeline(op) || op.traits().is_convolution(); }

bool is_worth_building(const Case& subject, const std::string& name, Outcome& outcome) {
  const std::optional<std::string> engine = subject.named_engine();
  if (engine && engine != name && engine != engine_family(name)) return false;
  outcome.offers.push_back(name);
  if (!name.starts_with("ref") || naive_work(subject) <= reference_kernel_work) return true;
  outcome.engines.push_back(
      {.name = name, .skipped = "too much work for oneDNN's reference kernel"});
  return false;
}

}  // namespace dnnfuzz::onednn

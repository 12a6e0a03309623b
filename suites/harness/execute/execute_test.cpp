// The execute tier on the host, with an op and kernels made up here: they use the parts of the
// tensor model that no op of cuDNN uses yet.

#include "suites/harness/execute/execute.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <map>
#include <set>

#include "reference/core/data.h"
#include "reference/core/files.h"
#include "reference/onednn/host_device.h"
#include "reference/ops/definition.h"
#include "reference/ops/formula_oracle.h"
#include "reports/view/repro/print.h"
#include "reports/view/repro/slice.h"
#include "suites/harness/process/process.h"

namespace dnnfuzz {
namespace {

using testing::HasSubstr;

/// The last tensor is the sum of the others, element by element.
class SumOp : public Op {
 public:
  explicit SumOp(Tensors tensors) : Op("sum", all_fields(), {"sum"}), tensors_(std::move(tensors)) {
    tensors_.back().role = Role::output;
  }
  void validate(const Case& /*subject*/) const override {}
  [[nodiscard]] Tensors tensors(const Case& /*subject*/) const override { return tensors_; }
  [[nodiscard]] Rules rules() const override { return {}; }
  [[nodiscard]] Rules broken_rules(const Case& /*subject*/) const override { return {}; }
  [[nodiscard]] const Oracle* oracle() const override { return &oracle_; }

 private:
  static Fields all_fields() {
    Fields fields = leading_fields(false);
    add_execution_fields(fields);
    return fields;
  }

  static Formula sum(const Case& /*subject*/, const Tensors& tensors) {
    return by_element(tensors.back(), 1,
                      [last = tensors.size() - 1](const FormulaIo& io, int64_t index) {
                        Total total = io.total();
                        for (size_t place = 0; place < last; ++place)
                          total.add(io.at(place, index));
                        io.put(last, index, total.result());
                      });
  }

  Tensors tensors_;
  FormulaOracle oracle_{sum, [](const Case&) { return 4; }};
};

Tensor matrix(std::string name, ElementType type = ElementType::f32) {
  return {.name = std::move(name), .type = type, .dims = {2, 6}, .strides = {6, 1}};
}

Tensor within(const char* owner, Tensor tensor, int64_t offset, Extents strides = {6, 1}) {
  tensor.shares = owner;
  tensor.offset = offset;
  tensor.strides = std::move(strides);
  return tensor;
}

Tensors interleaved() {
  return {within("", matrix("x"), 0, {14, 1}), within("x", matrix("y"), 6, {14, 1})};
}
Tensors gapped() { return {matrix("x"), within("", matrix("y"), 0, {8, 1})}; }

std::map<std::string, Tensors> arrangements() {
  Tensors many;
  for (int place = 0; place < 20; ++place) many.push_back(matrix("t" + std::to_string(place)));
  return {{"twenty tensors", many},
          {"a type each",
           {matrix("x", ElementType::f64), matrix("b", ElementType::bf16),
            matrix("y", ElementType::f16)}},
          {"interleaved", interleaved()},
          {"in place", {matrix("x"), matrix("b"), within("x", matrix("y"), 0)}}};
}

std::byte* bytes_at(const Pointer& pointer, int64_t offset) {
  return static_cast<std::byte*>(pointer.value) + offset;
}

class Execute : public testing::Test, public CallObserver, public Target {
 protected:
  using Kernel = std::function<Launches(const Bindings&)>;

  [[nodiscard]] const Environment& environment() const override { return environment_; }
  [[nodiscard]] bool is_under_contract() const override { return false; }
  [[nodiscard]] double work_limit() const override { return 1e9; }
  std::unique_ptr<Problem> open(const Case& /*subject*/, Outcome& /*outcome*/) override {
    return nullptr;
  }
  Device& device() override { return device_; }
  void record(const Step& step) override { trace.push_back(step); }

  [[nodiscard]] std::byte* element(const Bindings& bindings, size_t place, int64_t index) const {
    return bytes_at(bindings.tensors[place],
                    tensors[place].offset_of(index) * size_of(tensors[place].type));
  }

  void add_up(const Bindings& bindings, double error = 0) const {
    const size_t last = tensors.size() - 1;
    for (int64_t index = 0; index < tensors[last].elements(); ++index) {
      double sum = index == 7 ? error : 0;
      for (size_t place = 0; place < last; ++place)
        sum += load_element(tensors[place].type, element(bindings, place, index));
      store_element(tensors[last].type, element(bindings, last, index), sum);
    }
  }

  EngineOutcome run(const Kernel& kernel, const char* data = "exact") {
    const SumOp op(tensors);
    const Precision single = precision_of(ElementType::f32);
    Outcome outcome;
    std::vector<Plan> plans;
    add_plan({.name = "only",
              .numerics = {single, single},
              .workspace_bytes = 8,
              .bind = kernel,
              .state_bytes = {4}},
             plans, outcome);
    execute({*this, calls, {.uses_onednn = false}}, Case(op).set("data", data).normalize(), plans,
            outcome);
    return outcome.engines.front();
  }

  /// An honest kernel, and then `more`.
  EngineOutcome run_and(const std::function<void(const Bindings&)>& more) {
    return run([&](const Bindings& bindings) -> Launches {
      return {[&, bindings] {
        add_up(bindings);
        more(bindings);
      }};
    });
  }

  static std::string fault_of(const EngineOutcome& engine) {
    return engine.defect
               ? std::string(trim(name_of(engine.defect->verdict) + " " + engine.defect->what))
               : "";
  }

  Tensors tensors{matrix("x"), matrix("y")};
  Trace trace;
  Calls calls{*this, true};

 private:
  HostDevice device_{calls};
  Environment environment_;
};

TEST_F(Execute, AnHonestKernelPassesAndOneWrongElementFailsInEveryArrangement) {
  for (const auto& [name, arrangement] : arrangements()) {
    tensors = arrangement;
    for (const char* data : {"exact", "real"}) {
      const auto with_error = [&](double error) {
        return run(
            [&](const Bindings& bindings) -> Launches {
              return {[&, bindings] { add_up(bindings, error); }};
            },
            data);
      };
      const EngineOutcome honest = with_error(0);
      EXPECT_EQ(fault_of(honest), "") << name;
      EXPECT_TRUE(honest.is_conclusive) << name;
      const EngineOutcome wrong = with_error(0.5);
      ASSERT_EQ(fault_of(wrong), "wrong-value") << name;
      const Mismatch& mismatch = wrong.defect->mismatch;
      EXPECT_EQ(mismatch.count, 1) << name;
      EXPECT_EQ(mismatch.elements.at(0).index, 7) << name;
    }
  }
}

TEST_F(Execute, NoTwoOfManyTensorsRepeatInStep) {
  tensors = arrangements().at("twenty tensors");
  for (Tensor& tensor : tensors) tensor.dims.front() = 1000;
  const SumOp op(tensors);
  std::set<size_t> periods;
  for (const Contents& contents : make_data(Case(op), tensors).contents)
    periods.insert(contents.values.size());
  EXPECT_EQ(periods.size(), 20);
  EXPECT_THAT(periods, testing::IsSupersetOf({947, 1021, 1031}));
}

TEST_F(Execute, AWriteOutsideTheOutputsElementsIsCaught) {
  const auto fault_at = [&](size_t place, int64_t byte) {
    return fault_of(run_and([=](const Bindings& bindings) {
      *bytes_at(bindings.tensors[place], byte) = std::byte{1};
    }));
  };
  EXPECT_EQ(fault_at(0, 0), "memory write into the input x");
  EXPECT_EQ(fault_at(1, -1), "memory write before y");
  EXPECT_EQ(fault_at(1, 48), "memory write past y");
  tensors = interleaved();
  EXPECT_EQ(fault_at(0, 4), "memory write into the input x");
  EXPECT_EQ(fault_at(1, 24), "memory write into a stride gap of y");
}

TEST_F(Execute, AnOutputThatIsNotWrittenFails) {
  const EngineOutcome engine = run([](const Bindings&) -> Launches { return {[] {}}; });
  ASSERT_EQ(fault_of(engine), "wrong-value");
  EXPECT_THAT(engine.defect->detail, HasSubstr("unwritten"));
}

TEST_F(Execute, RightValuesThatDifferFromRunToRunAreNondeterministic) {
  double error = 0;
  const auto kernel = [&](const Bindings& bindings) -> Launches {
    return {[&, bindings] { add_up(bindings, std::exchange(error, 0x1p-24)); }};
  };
  EXPECT_EQ(fault_of(run(kernel, "real")), "nondeterministic");
}

TEST_F(Execute, StateLastsFromLaunchToLaunchAndTheWorkspaceDoesNot) {
  const auto hand_over_through = [&](bool is_state) {
    return run([&, is_state](const Bindings& bindings) -> Launches {
      std::byte* memory = bytes_at(is_state ? bindings.states.at(0) : bindings.workspace, 0);
      return {[memory] { store_element(ElementType::f32, memory, 0); },
              [&, bindings, memory] { add_up(bindings, load_element(ElementType::f32, memory)); }};
    });
  };
  EXPECT_EQ(fault_of(hand_over_through(true)), "");
  EXPECT_EQ(fault_of(hand_over_through(false)), "wrong-value");
  EXPECT_EQ(
      fault_of(run_and([](const Bindings& bindings) { *bytes_at(bindings.states.at(0), 4) = {}; })),
      "memory write past state");
}

/// The recorded kernel writes to the element of y that the variable AT names.
TEST_F(Execute, AReproTellsAStrayWriteFromAnElementInSharedAndGappedTensors) {
  for (const auto& [arrangement, stray] : {std::pair{interleaved(), 6}, std::pair{gapped(), 6}}) {
    tensors = arrangement;
    const EngineOutcome engine = run_and([&, stray = stray](const Bindings& bindings) {
      calls.statement(
          [&] { return bindings.tensors[1].text + R"([std::atoi(std::getenv("AT"))] = 1;)"; });
      store_element(ElementType::f32, bytes_at(bindings.tensors[1], 4L * stray), 1);
    });
    ReproFacts facts;
    facts.environment.target = TargetKind::onednn;
    const std::string program = testing::TempDir() + "dnnfuzz-repro-" + std::to_string(getpid());
    write_file(program + ".cpp",
               print_repro(slice(trace, engine.defect.value().step, Cut::dependencies), facts));
    Process shell(
        {{"sh", "-c",
          R"(c++ -std=c++17 "$0.cpp" -o "$0" -ldnnl && { AT=$1 "$0"; echo $?; AT=1 "$0"; }; rm -f "$0" "$0.cpp")",
          program, std::to_string(stray)}});
    shell.wait();
    EXPECT_THAT(shell.output(),
                testing::EndsWith("outside the elements of an output\n1\nno fault"));
  }
}

}  // namespace

}  // namespace dnnfuzz

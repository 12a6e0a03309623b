// Where an operation's operands come from, and where its result goes.
#pragma once

#include "generators/import/call.h"

namespace dnnfuzz::paste {

/// One tensor of one operation.
struct Port {
  const Call* call;
  std::string tensor;

  [[nodiscard]] Shape shape() const { return call->shape(tensor); }
  [[nodiscard]] const std::string& uid() const { return call->text(tensor + ".uid"); }
  [[nodiscard]] bool is_ragged() const {
    const std::string* value = call->find(tensor + ".isRagged");
    return value != nullptr && *value == "true";
  }
};

/// `mode` is a part of the enumerator, such as "_MUL ".
bool computes(const Call& call, std::string_view mode);
bool has_step(const Graph& graph, std::string_view mode);
bool has_operation(const Graph& graph, std::string_view name);
/// Whether the call takes the result of a step of that mode.
bool follows(const Graph& graph, const Call& call, const std::string& tensor,
             std::string_view mode);
bool takes_amax(const Call& call);

/// The tensor in memory that an operand is, or is cast, dequantized or paged in from.
std::optional<Port> source_of(const Graph& graph, const Call& call, const std::string& tensor);
/// The tensor in memory that a result ends in, after factors, a buffer, a cast or a sum.
std::optional<Port> destination_of(const Graph& graph, const Call& call);

}  // namespace dnnfuzz::paste

// Reads stored case lines, which a later release may have written.
#pragma once

#include "reference/core/op.h"

namespace dnnfuzz {

/// Nothing for a line of a later release, which this one cannot read.
std::optional<Case> case_of(const std::string& line);

/// Null for an op of a later release.
const Op* op_named(const std::string& name);

/// The word for a field in a canonical line, without parsing all of it; empty at its default.
std::string_view setting_in(std::string_view line, std::string_view field);
inline std::string op_in(const std::string& line) { return line.substr(0, line.find(' ')); }

/// Of the line's op. One of a later release has none.
const Traits& traits_in(const std::string& line);

/// Of all the case's tensors.
int64_t tensor_bytes(const std::string& line);

}  // namespace dnnfuzz

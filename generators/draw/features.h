// Draws what ops have in common: API and types, memory layouts, data and scaling.
#pragma once

#include "generators/draw/draw.h"
#include "reference/core/case.h"
#include "reference/core/tensor.h"

namespace dnnfuzz {

/// The largest number that the case's API has a parameter for.
int64_t largest_parameter(const Case& subject);

/// The tensors that have fields of their own.
Tensors operands_of(const Case& subject);

void draw_api_and_type(Draw& draw, Case& subject);
void draw_alignment(Draw& draw, Case& subject);
void draw_execution(Draw& draw, Case& subject, Scale scale);

/// Permuted, gapped or arbitrary on axes of size 1; for an input perhaps overlapping.
Extents draw_strides(Draw& draw, const Tensor& tensor, Scale scale, int64_t most);

/// The layout, strides and offset of each tensor. The case's sizes must be final.
void draw_placement(Draw& draw, Case& subject, Scale scale);

/// A size that takes `others` times itself to an edge of 24-, 31- or 32-bit arithmetic, counted
/// in elements or in bytes.
int64_t draw_factor_to_edge(Draw& draw, int64_t others, ElementType type);

}  // namespace dnnfuzz

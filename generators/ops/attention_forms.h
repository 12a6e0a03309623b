// Draws what attention has beside its sizes: masks, a bias, a sink, and the form of its graph.
#pragma once

#include "generators/draw/draw.h"
#include "reference/core/case.h"

namespace dnnfuzz {

/// The case's sizes and lengths must be final.
void draw_attention_forms(Draw& draw, Case& subject);

/// Combines the forms with no regard to what cudnn-frontend accepts.
void draw_unruly_forms(Draw& draw, Case& subject);

}  // namespace dnnfuzz

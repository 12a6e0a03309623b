// Sizes as vision, speech, video, diffusion and language models have them, on and off their tiles.
#pragma once

#include "generators/draw/draw.h"
#include "reference/core/element.h"

namespace dnnfuzz {

/// A power of two up to 2^most, each as likely, or a small multiple of one; at times just off it.
int64_t draw_model_size(Draw& draw, int64_t least_exponent, int64_t most_exponent);

int64_t draw_batch(Draw& draw);

int64_t draw_model_channels(Draw& draw);

/// One side of a signal, an image or a volume.
int64_t draw_model_side(Draw& draw, size_t spatial_rank);

/// The scale of the sizes that `stretch` leaves alone.
Scale draw_base_scale(Draw& draw, Scale scale);

/// The elements at which a tensor's indexes or bytes run out of 31 or 32 bits.
int64_t draw_huge_elements(Draw& draw, ElementType type);

/// Takes one of the sizes whose product is a tensor's to where `wide` or `huge` wants it. `rest`
/// is the product of the tensor's sizes that must stay.
void stretch(Draw& draw, Scale scale, const std::vector<int64_t*>& sizes, ElementType type,
             int64_t rest = 1);

void stretch(Draw& draw, Scale scale, Extents& dims, ElementType type, int64_t rest = 1);

}  // namespace dnnfuzz

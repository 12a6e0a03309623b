// GPU profiles: the JSON by which cuDNN plans for a GPU that is not there.
#pragma once

#include <cstdint>

#include "reference/core/text.h"

namespace dnnfuzz::cudnn {

struct Profile {
  std::string name;
  std::string json;

  [[nodiscard]] int64_t memory_bytes() const;
};

Words built_in_profiles();

/// A built-in name or a JSON file. Throws InputError.
Profile load_profile(const std::string& name_or_path);

}  // namespace dnnfuzz::cudnn

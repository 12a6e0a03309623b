// The elements of an output that are outside their tolerance.
#pragma once

#include <string>
#include <vector>

#include "reference/core/arithmetic.h"

namespace dnnfuzz {

struct WrongElement {
  int64_t index = 0;  ///< row-major
  double actual = 0;
  double expected = 0;
  double tolerance = 0;
};

struct Mismatch {
  std::string tensor;
  Extents dims;
  int64_t checked = 0;
  int64_t count = 0;                     ///< of the checked elements that are wrong
  std::vector<WrongElement> elements{};  ///< the first few
};

}  // namespace dnnfuzz

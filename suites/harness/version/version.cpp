#include "suites/harness/version/version.h"

namespace dnnfuzz {

std::string own_version() {
  return
#include "version.inc"
      ;
}

}  // namespace dnnfuzz

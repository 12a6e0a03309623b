#include "suites/tools/nightly/box.h"

#include <fstream>

#include "suites/cudnn/versions.h"
#include "suites/harness/version/version.h"

namespace dnnfuzz::nightly {

Box box_of_system() {
  std::string module;
  std::getline(std::ifstream("/sys/module/nvidia/version"), module);
  return {{"distribution", cudnn::distribution_name()},
          {"kernel", cudnn::kernel_name()},
          {"C library", cudnn::c_library_name()},
          {"NVIDIA's kernel module", module.empty() ? "none" : module},
          {"dnnfuzz", own_version()}};
}

Box box_of(const RunFacts& facts) {
  const Environment& environment = facts.environment;
  std::error_code ignored;
  return {{"cuDNN", environment.title},
          {"cuDNN's file", std::filesystem::weakly_canonical(environment.library, ignored)},
          {"driver", environment.driver.empty() ? "none" : environment.driver},
          {"GPU", environment.gpu.empty() ? "none" : environment.gpu}};
}

}  // namespace dnnfuzz::nightly

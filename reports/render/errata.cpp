#include "reports/render/errata.h"

#include <fmt/core.h>

#include <set>

#include "reference/core/files.h"
#include "reports/render/text.h"
#include "reports/store/documents.h"

namespace dnnfuzz {
std::string frontend_name_of(const Words& operations) {
  // From the tags in cudnn_frontend_Operation.h. A pointwise operation is named by its mode.
  static const std::map<std::string, std::string> tags{
      {"CONVOLUTION_FORWARD", "ConvFwd"},
      {"CONVOLUTION_BACKWARD_DATA", "ConvBwdData"},
      {"CONVOLUTION_BACKWARD_FILTER", "ConvBwdFilter"},
      {"MATMUL", "Matmul"},
      {"REDUCTION", "Reduction"},
      {"NORM_FORWARD", "Norm_Fwd"},
      {"NORM_BACKWARD", "Norm_Bwd"},
      {"RESAMPLE_FWD", "Resample_fwd"},
      {"RESAMPLE_BWD", "Resample_bwd"},
      {"RESHAPE", "Reshape"}};
  Words names;
  for (const std::string& operation : operations) {
    constexpr std::string_view pointwise = "POINTWISE_";
    if (!operation.starts_with(pointwise) && !tags.contains(operation)) return "";
    names.push_back(tags.contains(operation) ? tags.at(operation)
                                             : operation.substr(pointwise.size()));
  }

  return join(names, "_");
}

/// A rule gets no version range: the filter tests the version of the headers that the framework was
/// built with, so a range for the loaded library could switch the rule off. It gets no shape, which
/// the overload that PyTorch calls ignores, and no knobs, which are matched as bare substrings.
void write_errata(const std::vector<Finding>& findings, const Environment& environment,
                  const std::filesystem::path& folder) {
  std::set<std::pair<std::string, int64_t>> blocked;
  Json rules = Json::array();
  for (const Finding& finding : findings) {
    const Workaround& workaround = finding.workaround;
    for (const int64_t engine : workaround.engines) {
      if (workaround.operation.empty() || !blocked.emplace(workaround.operation, engine).second)
        continue;
      rules.push_back({{"rule_id", fmt::format("{}, seen on {}", finding.signature.text(),
                                               describe(environment))},
                       {"operation", workaround.operation},
                       {"engine", engine}});
    }
  }
  if (!rules.empty())
    write_file(folder / "errata.json", json_text({{"version", 1}, {"rules", rules}}, 2) + "\n");
}

}  // namespace dnnfuzz

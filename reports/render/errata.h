// The file that cudnn-frontend's errata filter, and so PyTorch, reads from CUDNN_ERRATA_JSON_FILE.
#pragma once

#include <filesystem>

#include "reference/core/environment.h"
#include "reports/triage/finding.h"

namespace dnnfuzz {

/// cudnn-frontend's name for the graph of a result's operations, such as "ConvFwd". Empty when it
/// has none for one of the operations.
std::string frontend_name_of(const Words& operations);

/// Writes errata.json, if any of the findings has a workaround.
void write_errata(const std::vector<Finding>& findings, const Environment& environment,
                  const std::filesystem::path& folder);

}  // namespace dnnfuzz

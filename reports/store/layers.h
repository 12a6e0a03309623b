// What a run says about the layers of its workloads.
#pragma once

#include "reports/store/run.h"

namespace dnnfuzz {

/// How far a layer was tested, in rising order.
enum class Reach : uint8_t { none, declined, descriptors, planned, ran, sampled, checked };

/// `deepest` is the run's deepest tier. A framework goes round a layer that cudnn-frontend refuses,
/// so that one is declined, and is owed no more.
Reach reach_of(const Result& result, Tier deepest);

/// For a layer whose reach is none.
std::string why_not_reached(const Result& result);

/// By their lines. A layer that the run did not get to is missing.
std::map<std::string, Result> layer_results(const std::filesystem::path& folder,
                                            const Workloads& workloads);

/// Adds the layers that have this line. A user's own layer is practical, whatever its sizes.
void add_layers(const Workloads& workloads, const std::string& line, Finding& finding);

/// Gives each of the run's findings the layers that show it. Only the user's own list excuses
/// those.
void name_faulty_layers(const std::filesystem::path& folder, Run& run);

}  // namespace dnnfuzz

// Asks a question of NVIDIA's libraries in a process of its own. A broken installation may abort or
// hang there, and what it had answered until then is kept.
#pragma once

#include <map>

#include "reference/core/text.h"

namespace dnnfuzz::diagnose {

struct Query {
  std::string topic;  ///< one of those in answers.cpp
  std::string subject;
  std::optional<std::string> loader_path{};  ///< in place of this shell's
};

struct Answers {
  std::multimap<std::string, std::string> facts;
  std::string error;  ///< why the query did not reach its end

  [[nodiscard]] std::string text(const std::string& key) const;
  /// 0 when absent.
  [[nodiscard]] int64_t number(const std::string& key) const;
  [[nodiscard]] Words all(const std::string& key) const;
};

Answers run_query(const Query& query, double timeout);

/// The cuDNN files that the loader's cache lists.
Words cached_libraries(double timeout);

/// In the process that `run_query` started this answers and exits; in any other it returns.
void answer_if_asked();

inline constexpr const char* query_variable = "DNNFUZZ_INQUIRY";
inline constexpr int answers_descriptor = 3;

}  // namespace dnnfuzz::diagnose

// What the words of a log say about the machine that wrote it.
#pragma once

#include <map>

#include "reference/core/text.h"

namespace dnnfuzz::diagnose {

enum class Weight : uint8_t {
  cause,    ///< the message names what is wrong
  symptom,  ///< several causes lead to it
  status,   ///< a bare status, which says least
  harmless,
};

struct Clue {
  std::string_view id;
  Weight weight;
  std::string cause;
  std::string cure;
  int64_t line = 0;
  std::string quote{};
};

class ClueFinder {
 public:
  void read(std::string_view line, int64_t number);
  /// The first sighting of each clue: causes first, and otherwise in the order of the table.
  [[nodiscard]] std::vector<Clue> clues() const;
  /// What the log says was free on the device.
  [[nodiscard]] std::optional<int64_t> free_bytes() const { return free_bytes_; }

 private:
  std::map<size_t, Clue> found_;
  std::optional<int64_t> free_bytes_;
};

/// The cure for the first cause that `message` names, or else `fallback`.
std::string cure_for(std::string_view message, const std::string& fallback);

}  // namespace dnnfuzz::diagnose

// Why a case was skipped, declined or left open. Equal reasons can be counted.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace dnnfuzz {

struct Reason {
  /// The program acts on all but `other`.
  enum Kind : uint8_t {
    other,
    over_memory,
    over_workspace,
    over_work,
    over_device,
    device_full,
    no_compiling,
    deeper_tier,
    killed,
    deferred,
    inexpressible,  ///< its words name the rule
    stray,          ///< its words are the signature
    unsupported,    ///< its words name the rule
  };

  Reason(Kind kind = other, std::string words = "") : kind(kind), words(std::move(words)) {}
  Reason(std::string words) : Reason(other, std::move(words)) {}
  Reason(const char* words) : Reason(other, words) {}

  /// The inverse of `text`, for what a store holds.
  static Reason parse(const std::string& text);
  [[nodiscard]] std::string text() const;
  /// For a summary, where the many rules that keep a case from being tried are one reason.
  [[nodiscard]] std::string brief() const {
    return kind == inexpressible || kind == unsupported ? Reason(kind).text() : text();
  }
  [[nodiscard]] bool empty() const { return kind == other && words.empty(); }
  bool operator==(const Reason&) const = default;

  Kind kind;
  std::string words;
};

}  // namespace dnnfuzz

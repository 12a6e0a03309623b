#include "reference/core/reason.h"

#include <algorithm>
#include <array>

namespace dnnfuzz {
namespace {

/// By kind. These are keys in summary.json, so they never change.
constexpr std::array<std::string_view, Reason::unsupported + 1> texts{
    "",
    "the tensors are over the memory budget (--memory)",
    "the workspace is over the memory budget (--memory)",
    "the arithmetic is over the work budget (--work)",
    "the tensors are larger than the device's free memory",
    "the device is out of memory",
    "its engines compile at run time, and the case has compile=0",
    "the calls that must refuse it belong to a deeper tier",
    "the worker was killed from outside, perhaps for want of memory",
    "one call was slow, so the case was set aside",
    "the API cannot express the case",
    "it failed once, and not again in a fresh worker",
    "cudnn-frontend refuses the case, so nothing is promised of it"};

}  // namespace

Reason Reason::parse(const std::string& text) {
  for (size_t kind = other + 1; kind < texts.size(); ++kind) {
    if (text == texts.at(kind) || text.starts_with(std::string(texts.at(kind)) + ": "))
      return {static_cast<Kind>(kind),
              text.substr(std::min(text.size(), texts.at(kind).size() + 2))};
  }
  return text;
}

std::string Reason::text() const {
  return std::string(texts.at(kind)) + (kind == other || words.empty() ? "" : ": ") + words;
}

}  // namespace dnnfuzz

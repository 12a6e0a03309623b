#include "reference/ops/table.h"

#include <fnmatch.h>

#include "reference/core/errors.h"
#include "reference/ops/conv.h"
#include "reference/ops/conv_fused.h"
#include "reference/ops/families.h"
#include "reference/ops/spellings.h"
#include "reference/ops/tensor_op.h"

namespace dnnfuzz {
namespace {

Words op_names() {
  Words names;
  for (const Op* op : all_ops()) names.push_back(op->name());
  return names;
}

/// A name without a direction, such as "conv" or "lstm", stands for the whole family.
std::string glob_spelled(const std::string& glob) {
  const std::string name = op_spelled(glob).front();
  const size_t dot = name.find('.');
  const bool is_family = std::ranges::any_of(
      all_ops(), [&](const Op* op) { return op->name().starts_with(glob + "."); });
  if (is_family && std::ranges::count(op_names(), glob) == 0) return glob + ".*";
  const bool has_direction =
      glob.find('.') != std::string::npos || glob.ends_with("grad") || glob == "fprop";
  return dot == std::string::npos || has_direction ? name : name.substr(0, dot) + ".*";
}

}  // namespace

const Ops& all_ops() {
  static const std::vector<Family> families = all_families();
  static const Ops ops = [] {
    Ops all{&tensor_op(), &conv_op(Direction::forward), &conv_op(Direction::data),
            &conv_op(Direction::filter), &fused_conv_op()};
    for (const Family& family : families) {
      for (const auto& op : family) all.push_back(op.get());
    }
    return all;
  }();
  return ops;
}

const Op& find_op(std::string_view name) {
  static const Words names = op_names();
  return *all_ops()[find_word("op", name, names)];
}

Ops match_ops(std::string_view comma_separated_globs) {
  Words globs = split(lower_case(comma_separated_globs), ',');
  for (std::string& glob : globs) glob = glob_spelled(std::string(trim(glob)));
  const auto matches = [](const std::string& glob, const Op* op) {
    return fnmatch(glob.c_str(), op->name().c_str(), 0) == 0;
  };
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(all_ops(), [&](const Op* op) { return matches(glob, op); }))
      throw InputError(unknown_word("op", glob, op_names()));
  }
  Ops ops = all_ops();
  std::erase_if(ops, [&](const Op* op) {
    return std::ranges::none_of(globs, [&](const std::string& glob) { return matches(glob, op); });
  });
  return ops;
}

}  // namespace dnnfuzz

// What shared code may ask about an op, so that it never tests a name or guesses from a field.
#pragma once

#include <functional>
#include <map>

#include "reference/core/case.h"

namespace dnnfuzz {

/// The layers that frameworks give to cuDNN in a way of their own.
enum class LayerKind : uint8_t { other, convolution, batch_norm, attention };

/// By the name of a field. Each is a phrase that a reader who knows only cuDNN can follow.
using Meanings = std::map<std::string, std::string>;

struct Traits {
  std::string title;  ///< such as "forward convolution"
  /// What frameworks call it. Each row has settings that the names imply, and then the names,
  /// separated by spaces.
  std::vector<std::pair<std::string, std::string>> spellings{};
  /// Of the fields that are its own, or mean something else here than in other ops.
  Meanings meanings{};
  LayerKind kind = LayerKind::other;
  bool is_gradient = false;
  /// The fields whose classes of size a run covers in pairs; at most six. `dims` counts as three.
  Words sizes{"n", "c", "in"};
  /// The field that has the size of a window which slides over `in`, with `pad` and `stride`.
  std::string window{};
  /// Sets the fields that its sizes put demands on, in a case that has only sizes.
  std::function<void(Case&)> make_legal = [](Case&) {};
  /// The types of a run's first cases, if it does not take all of f32, f16 and bf16.
  Words opening_types{};
  /// The type in which frameworks keep the layer from cuDNN.
  std::string withheld_type{};
  /// By index, the engines that cuDNN offers or builds only where a card is present. They use FFT
  /// or Winograd, or call cuBLASLt.
  Words card_only_engines{};
  /// Layers of well-known models, without the op's name. What crashes on all of them without a card
  /// is no finding yet.
  Words everyday_layers{};

  [[nodiscard]] bool is_convolution() const { return kind == LayerKind::convolution; }
};

}  // namespace dnnfuzz
